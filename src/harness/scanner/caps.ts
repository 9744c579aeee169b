const PAGE_BYTES = 65_536;
export const MAX_MEMORY_BYTES = 64 * 2 ** 20;
const MAX_TABLE_ENTRIES = 100_000;

const HEADER_BYTES = 8;
const SECTION = { table: 4, memory: 5 };
const FUNCREF = 0x70;
/** Limits with a maximum. Other values mean no maximum, 64 bits, or shared memory, on which a module could sleep. */
const BOUNDED = 1;

/** Why a valid module could grow without bound, if it could. Node has no API that tells, so this reads the binary. */
export function uncappedPart(bytes: Uint8Array): string | undefined {
  let at = HEADER_BYTES;
  function leb128(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }
  function maximum(): number {
    if (leb128() !== BOUNDED) return Number.POSITIVE_INFINITY;
    leb128();
    return leb128();
  }

  while (at < bytes.length) {
    const id = bytes[at++];
    const size = leb128();
    const end = at + size;
    const count = id === SECTION.memory || id === SECTION.table ? leb128() : 0;
    if (count > 0 && id === SECTION.memory && (count > 1 || maximum() * PAGE_BYTES > MAX_MEMORY_BYTES))
      return `must have one memory, not shared, with a maximum of at most ${MAX_MEMORY_BYTES / 2 ** 20} MiB`;
    if (count > 0 && id === SECTION.table && (count > 1 || leb128() !== FUNCREF || maximum() > MAX_TABLE_ENTRIES))
      return `may have one table of functions, with a maximum of at most ${MAX_TABLE_ENTRIES} entries`;
    at = end;
  }
  return undefined;
}

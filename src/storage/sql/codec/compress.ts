// LZ77 for JSON, against a dictionary that is indexed once. zlib indexes its dictionary anew for each payload, which
// alone costs more than all of this. What these functions write is part of the store's format.
//
// Compressed text is its length, and then steps. A step starts with 4 * size + kind. Numbers are LEB128.
const LITERAL = 0; // `size` bytes follow.
const HEX = 1; // `size` bytes follow, each for two digits. With a size of 0, the 16 bytes of a UUID follow.
const FROM_DICTIONARY = 2; // The offset follows.
const FROM_EARLIER = 3; // The distance follows.

const QUOTE = 0x22;
const DASH = 0x2d;
const HASHED_BYTES = 6;
const MIN_MATCH = 5;
const HASH_BITS = 14;
const MAX_CANDIDATES = 12;
const MIN_HEX_DIGITS = 12;
const UUID_LENGTH = 36;
const MAX_TEXT_BYTES = 2 ** 29;
const DIGITS = Buffer.from("0123456789abcdef");
const DIGIT_VALUES = new Int8Array(256).map((_, byte) => DIGITS.indexOf(byte));

const isDashAt = (place: number) => place === 8 || place === 13 || place === 18 || place === 23;

function hashAt(bytes: Uint8Array, at: number): number {
  let hash = 0;
  for (let offset = 1; offset < HASHED_BYTES; offset++) hash = (hash << 6) ^ (bytes[at + offset] as number);
  return Math.imul(hash, 0x9e3779b1) >>> (32 - HASH_BITS);
}

/** Matches are sought only at quotes, so for each hash this chains the quotes that have it, the first one first. */
export interface IndexedDictionary {
  bytes: Uint8Array;
  first: Int32Array;
  next: Int32Array;
}

export function indexDictionary(bytes: Uint8Array): IndexedDictionary {
  const [first, next] = [new Int32Array(2 ** HASH_BITS).fill(-1), new Int32Array(bytes.length)];
  for (let at = bytes.length - HASHED_BYTES; at >= 0; at--) {
    if (bytes[at] !== QUOTE) continue;
    const hash = hashAt(bytes, at);
    next[at] = first[hash] as number;
    first[hash] = at;
  }
  return { bytes, first, next };
}

/** Gives the end of what it wrote, as do the other writers. */
export function writeNumber(out: Uint8Array, start: number, number: number): number {
  let [end, rest] = [start, number];
  for (; rest >= 0x80; rest >>>= 7) out[end++] = rest | 0x80;
  out[end] = rest;
  return end + 1;
}

function isUuidAt(text: Uint8Array, at: number): boolean {
  for (let place = 0; place < UUID_LENGTH; place++) {
    const byte = text[at + place] as number;
    if (isDashAt(place) ? byte !== DASH : (DIGIT_VALUES[byte] as number) < 0) return false;
  }
  return true;
}

function writeLiteral(out: Uint8Array, start: number, text: Uint8Array, from: number, to: number): number {
  if (from === to) return start;
  let end = writeNumber(out, start, 4 * (to - from) + LITERAL);
  for (let at = from; at < to; at++) out[end++] = text[at] as number;
  return end;
}

/** Text that matched nothing. */
function writeUnmatched(out: Uint8Array, start: number, text: Uint8Array, from: number, to: number): number {
  let end = start;
  let written = from;
  for (let at = from; at + MIN_HEX_DIGITS <= to; ) {
    let digits = 0;
    while (at + digits < to && (DIGIT_VALUES[text[at + digits] as number] as number) >= 0) digits++;
    const isUuid = digits === 8 && at + UUID_LENGTH <= to && isUuidAt(text, at);
    if (!isUuid && digits < MIN_HEX_DIGITS) {
      at += digits + 1;
      continue;
    }
    end = writeLiteral(out, end, text, written, at);
    end = writeNumber(out, end, isUuid ? HEX : 4 * (digits >> 1) + HEX);
    for (written = at + (isUuid ? UUID_LENGTH : digits & ~1); at < written; at += 2) {
      if (text[at] === DASH) at++;
      out[end++] =
        ((DIGIT_VALUES[text[at] as number] as number) << 4) | (DIGIT_VALUES[text[at + 1] as number] as number);
    }
  }
  return writeLiteral(out, end, text, written, to);
}

function matchLength(source: Uint8Array, from: number, text: Uint8Array, at: number, length: number): number {
  const most = Math.min(source.length - from, length - at);
  let size = 0;
  while (size < most && source[from + size] === text[at + size]) size++;
  return size;
}

/** For each hash, where it was last seen. What another text left here is checked like any candidate. */
const lastSeen = new Int32Array(2 ** HASH_BITS);

/** The room that `compress` may need for a text of so many bytes. */
export const maxCompressed = (length: number): number => 2 * length + 16;

/** Of the first `length` bytes of `text`. */
export function compress(
  out: Uint8Array,
  start: number,
  text: Uint8Array,
  length: number,
  { bytes, first, next }: IndexedDictionary,
): number {
  let end = writeNumber(out, start, length);
  let written = 0;
  for (let at = 0; at + HASHED_BYTES <= length; at++) {
    if (text[at] !== QUOTE) continue;
    const hash = hashAt(text, at);
    let source = text;
    let from = lastSeen[hash] as number;
    let size = from < at ? matchLength(text, from, text, at, length) : 0;
    lastSeen[hash] = at;
    let candidate = first[hash] as number;
    for (let tries = 0; candidate >= 0 && tries < MAX_CANDIDATES; tries++, candidate = next[candidate] as number) {
      if (bytes[candidate + size] !== text[at + size]) continue;
      const found = matchLength(bytes, candidate, text, at, length);
      if (found <= size) continue;
      source = bytes;
      from = candidate;
      size = found;
    }
    if (at + size - Math.max(at, written) < MIN_MATCH) continue;
    for (; at < written; size--) {
      at++;
      from++;
    }
    for (; at > written && from > 0 && source[from - 1] === text[at - 1]; size++) {
      at--;
      from--;
    }
    end = writeUnmatched(out, end, text, written, at);
    end = writeNumber(out, end, 4 * size + (source === text ? FROM_EARLIER : FROM_DICTIONARY));
    end = writeNumber(out, end, source === text ? at - from : from);
    written = at + size;
    // A match often ends just inside the next string, which the dictionary may have elsewhere.
    at = text[written - 1] === QUOTE ? written - 2 : text[written - 2] === QUOTE ? written - 3 : written - 1;
  }
  return writeUnmatched(out, end, text, written, length);
}

export class Reader {
  readonly bytes: Uint8Array;
  at: number;

  constructor(bytes: Uint8Array, at: number) {
    this.bytes = bytes;
    this.at = at;
  }

  number(): number {
    let number = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.bytes[this.at++] ?? 0;
      number |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return number >>> 0;
  }
}

/** Undefined if the bytes are damaged so that they do not give a text of the length that they state. */
export function decompress(reader: Reader, dictionary: Uint8Array): string | undefined {
  const { bytes } = reader;
  const length = reader.number();
  if (length > MAX_TEXT_BYTES) return undefined;
  const text = Buffer.allocUnsafe(length);
  let end = 0;
  while (reader.at < bytes.length) {
    const step = reader.number();
    const kind = step & 3;
    const size = step >>> 2;
    const stop = end + (kind === HEX ? 2 * size || UUID_LENGTH : size);
    if (stop > length) return undefined;
    if (kind === HEX) {
      for (const start = end; end < stop; ) {
        if (size === 0 && isDashAt(end - start)) text[end++] = DASH;
        const byte = bytes[reader.at++] ?? 0;
        text[end++] = DIGITS[byte >> 4] as number;
        text[end++] = DIGITS[byte & 15] as number;
      }
    } else if (kind === LITERAL) {
      while (end < stop) text[end++] = bytes[reader.at++] as number;
    } else {
      const source = kind === FROM_EARLIER ? text : dictionary;
      let from = kind === FROM_EARLIER ? end - reader.number() : reader.number();
      if (kind === FROM_EARLIER ? from < 0 || from >= end : from + size > dictionary.length) return undefined;
      while (end < stop) text[end++] = source[from++] as number;
    }
  }
  return end === length && reader.at === bytes.length ? text.toString() : undefined;
}

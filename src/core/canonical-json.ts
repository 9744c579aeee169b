// The text is gathered as bytes. Joined from small strings, it was a seventh of all that a run allocates.

const USUAL_BYTES = 65_536;
/** For longer text, a call of JSON.stringify costs less than a look at each character. */
const MAX_PLAIN_LENGTH = 80;
/** For so few, insertion takes a fraction of the time that the built-in sort needs to set itself up. */
const FEW_KEYS = 24;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

const usual = Buffer.allocUnsafeSlow(USUAL_BYTES);
let bytes = usual;
let length = 0;

function makeRoom(needed: number): void {
  if (length + needed <= bytes.length) return;
  const larger = Buffer.allocUnsafeSlow(2 * length + needed);
  bytes.copy(larger, 0, 0, length);
  bytes = larger;
}

function writeAscii(text: string): void {
  makeRoom(text.length);
  for (let at = 0; at < text.length; at++) bytes[length++] = text.charCodeAt(at);
}

/** False, with nothing written, unless the text is short, ASCII and needs no escapes. */
function writePlain(text: string): boolean {
  const size = text.length;
  if (size > MAX_PLAIN_LENGTH) return false;
  makeRoom(size + 2);
  const into = bytes;
  let end = length;
  into[end++] = QUOTE;
  for (let at = 0; at < size; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code > 0x7f || code === QUOTE || code === BACKSLASH) return false;
    into[end++] = code;
  }
  into[end++] = QUOTE;
  length = end;
  return true;
}

function writeText(text: string): void {
  if (writePlain(text)) return;
  const quoted = JSON.stringify(text);
  makeRoom(3 * quoted.length);
  length += bytes.write(quoted, length);
}

function sortedKeys(value: object): string[] {
  const keys = Object.keys(value);
  if (keys.length > FEW_KEYS) return keys.sort();
  for (let next = 1; next < keys.length; next++) {
    const key = keys[next] as string;
    let at = next;
    for (; at > 0 && (keys[at - 1] as string) > key; at--) keys[at] = keys[at - 1] as string;
    keys[at] = key;
  }
  return keys;
}

function writeObject(value: Record<string, unknown>): void {
  writeAscii("{");
  const start = length;
  for (const key of sortedKeys(value)) {
    const field = value[key];
    if (field === undefined) continue;
    if (length > start) writeAscii(",");
    writeText(key);
    writeAscii(":");
    write(field);
  }
  writeAscii("}");
}

function writeList(items: unknown[]): void {
  writeAscii("[");
  for (let at = 0; at < items.length; at++) {
    if (at > 0) writeAscii(",");
    write(items[at]);
  }
  writeAscii("]");
}

function write(value: unknown): void {
  if (typeof value === "string") writeText(value);
  else if (typeof value === "number") writeAscii(Number.isFinite(value) ? `${value}` : "null");
  else if (typeof value === "boolean") writeAscii(value ? "true" : "false");
  else if (typeof value !== "object" || value === null) writeAscii(JSON.stringify(value) ?? "null");
  else if (Array.isArray(value)) writeList(value);
  else writeObject(value as Record<string, unknown>);
}

/** A getter of the value may call this again, so each call writes after what is there, and takes it away. */
function written<T>(value: unknown, take: (start: number) => T): T {
  const start = length;
  try {
    write(value);
    return take(start);
  } finally {
    length = start;
    if (start === 0) bytes = usual;
  }
}

const asText = (start: number) => bytes.toString("utf8", start, length);

/** RFC 8785: sorted keys and no white space, so equal values give equal bytes. Undefined fields are left out. */
export const canonicalJson = (value: unknown): string => written(value, asText);

/** The same in UTF-8. The bytes hold only until `use` returns. */
export const withCanonicalBytes = <T>(value: unknown, use: (utf8: Uint8Array) => T): T =>
  written(value, (start) => use(new Uint8Array(bytes.buffer, start, length - start)));

import type { Json, JsonObject } from "../../core/json.js";

/** A field this small is kept before any other, and no value is shortened to less. */
const SMALL_BYTES = 64;
/** An object's room is shared among no more than about this many shortened fields. */
const MAX_SHARES = 8;
const MAX_PATH_LENGTH = 60;

export const jsonBytes = (value: Json): number => Buffer.byteLength(JSON.stringify(value));

/** The start of a text, with no surrogate pair split. */
export function startOf(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

/** The longest start of a text whose JSON fits. */
export function startWithin(text: string, maxBytes: number): string {
  let room = maxBytes - 2;
  let length = 0;
  for (const character of text) {
    room -= jsonBytes(character) - 2;
    if (room < 0) break;
    length += character.length;
  }
  return text.slice(0, length);
}

/** A copy whose JSON fits, made of whole items and fields where it can be, and a note for each place that was cut. */
export function shortenJson(root: Json, maxBytes: number): { value: Json; notes: string[] } {
  const notes: string[] = [];
  const sizes = new Map<Json, number>();
  const note = (path: string, cut: string) => notes.push(path ? `${startOf(path, MAX_PATH_LENGTH)}: ${cut}` : cut);

  /** Large values are measured once, however deep they lie. */
  function sizeOf(value: Json): number {
    if (typeof value !== "object" || value === null) return jsonBytes(value);
    let size = sizes.get(value);
    if (size !== undefined) return size;
    const parts = Array.isArray(value)
      ? value.map(sizeOf)
      : Object.entries(value).map(([key, field]) => jsonBytes(key) + 1 + sizeOf(field));
    size = parts.reduce((sum, part) => sum + part + 1, parts.length > 0 ? 1 : 2);
    if (size > SMALL_BYTES) sizes.set(value, size);
    return size;
  }

  function shorten(value: Json, room: number, path: string): Json {
    if (sizeOf(value) <= room) return value;
    if (Array.isArray(value)) return shortenItems(value, room, path);
    if (typeof value === "object" && value !== null) return shortenFields(value, room, path);
    note(path, "the end of the text");
    return `${startWithin(String(value), room - Buffer.byteLength("…"))}…`;
  }

  function shortenItems(items: Json[], room: number, path: string): Json {
    const kept: Json[] = [];
    let left = room - 2;
    for (const item of items) {
      if (sizeOf(item) > left) break;
      kept.push(item);
      left -= sizeOf(item) + 1;
    }
    // Only an item that would leave most of the room empty is given in part.
    const next = left >= Math.max(room / 2, SMALL_BYTES) ? items[kept.length] : undefined;
    const dropped = items.length - kept.length - (next === undefined ? 0 : 1);
    if (dropped > 0) note(path, `the last ${dropped} of ${items.length} items`);
    if (next !== undefined) kept.push(shorten(next, left, `${path}[${kept.length}]`));
    return kept;
  }

  function shortenFields(object: JsonObject, room: number, path: string): Json {
    const least = Math.max(SMALL_BYTES, Math.floor(room / MAX_SHARES));
    const fields = Object.entries(object).map(([key, value]) => ({ key, value, size: sizeOf(value), share: 0 }));
    let left = room - 2;
    // Small fields first: a status or a `has_more` says more for its bytes than anything else.
    for (const small of [true, false]) {
      for (const field of fields.filter(({ size }) => size <= SMALL_BYTES === small)) {
        const share = Math.min(field.size, least);
        const cost = jsonBytes(field.key) + 2 + share;
        if (cost > left) continue;
        field.share = share;
        left -= cost;
      }
    }
    const kept = fields.filter(({ share }) => share > 0);
    if (kept.length < fields.length) note(path, `${fields.length - kept.length} of ${fields.length} fields`);
    // The largest comes last, and gets what the others did not use.
    const large = kept.filter(({ size, share }) => size > share).sort((a, b) => a.size - b.size);
    for (const [index, field] of large.entries()) {
      const share = field.share + Math.floor(left / (large.length - index));
      field.value = shorten(field.value, share, path ? `${path}.${field.key}` : field.key);
      left -= sizeOf(field.value) - field.share;
    }
    return Object.fromEntries(kept.map(({ key, value }) => [key, value]));
  }

  return { value: shorten(root, maxBytes, ""), notes };
}

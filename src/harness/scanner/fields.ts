import type { Json } from "../../core/json.js";
import type { Path } from "../../core/pointer.js";

/** The most that a module is given at once. A request under the default body limit is one piece. */
export const MAX_PIECE_BYTES = 2 ** 20;
/** A UTF-16 code unit takes at most three bytes of UTF-8. */
const SAFE_LENGTH = Math.floor(MAX_PIECE_BYTES / 3);
const OVERLAP = 2048;

/** Every key and string of a value, parted by NUL. A NUL in one is dropped, as other invisible characters are. */
export function joinFields(value: Json): string {
  const fields: string[] = [];
  const add = (text: string) => fields.push(text.includes("\0") ? text.replaceAll("\0", "") : text);
  function visit(each: Json | undefined): void {
    if (typeof each === "string") add(each);
    else if (Array.isArray(each)) for (const item of each) visit(item);
    else if (typeof each === "object" && each !== null) {
      for (const key of Object.keys(each)) {
        add(key);
        visit(each[key]);
      }
    }
  }
  visit(value);
  return fields.join("\0");
}

interface Place {
  path: Path;
  isKey: boolean;
}

/** Where a field of `joinFields` came from. */
export function placeOf(value: Json, field: number): Place | undefined {
  let left = field;
  function visit(each: Json): Place | undefined {
    if (typeof each === "string") return left-- === 0 ? { path: [], isKey: false } : undefined;
    if (typeof each !== "object" || each === null) return undefined;
    for (const [step, item] of Array.isArray(each) ? each.entries() : Object.entries(each)) {
      if (typeof step === "string" && left-- === 0) return { path: [step], isKey: true };
      const place = visit(item);
      if (place) return { ...place, path: [step, ...place.path] };
    }
    return undefined;
  }
  return visit(value);
}

/** Pieces overlap, so that nothing hides on a cut. */
export function piecesOf(text: string): { text: string; firstField: number }[] {
  if (text.length <= SAFE_LENGTH || Buffer.byteLength(text) <= MAX_PIECE_BYTES) return [{ text, firstField: 0 }];
  const pieces = [];
  let start = 0;
  let firstField = 0;
  while (text.length - start > SAFE_LENGTH) {
    const end = gapBefore(text, start + SAFE_LENGTH);
    const next = gapBefore(text, end - OVERLAP);
    pieces.push({ text: text.slice(start, end), firstField });
    firstField += text.slice(start, next).split("\0").length - 1;
    start = next;
  }
  return [...pieces, { text: text.slice(start), firstField }];
}

/** A cut inside a word could make "system(" of "ecosystem(". */
function gapBefore(text: string, position: number): number {
  for (let at = position; at > position - OVERLAP; at--) if (/[\s\0]/.test(text.charAt(at))) return at;
  return position;
}

import { canonicalJson } from "../../core/canonical-json.js";
import { isObject, type Json, own } from "../../core/json.js";
import { toPointer } from "../../core/pointer.js";
import { clip } from "../../core/printable.js";

const MAX_VALUE_LENGTH = 200;

/** Where two values first differ. */
interface Mismatch {
  /** A JSON Pointer. */
  path: string;
  recorded: Json | undefined;
  derived: Json | undefined;
}

/** Compares values as JSON keeps them: the order of keys and undefined fields do not count. */
export function compare(recorded: unknown, derived: unknown): Mismatch | undefined {
  if (isAlike(recorded, derived)) return undefined;
  // A derived value may yet become the recorded one in JSON, as Infinity becomes null.
  return descend(JSON.parse(canonicalJson(recorded)), JSON.parse(canonicalJson(derived)), "");
}

/** Nearly every event is the same, and this says so without writing it out. */
function isAlike(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (Array.isArray(one)) {
    return Array.isArray(other) && one.length === other.length && one.every((item, at) => isAlike(item, other[at]));
  }
  if (!isObject(one) || !isObject(other)) return false;
  for (const key in one) if (!isAlike(one[key], own(other, key))) return false;
  for (const key in other) if (other[key] !== undefined && !Object.hasOwn(one, key)) return false;
  return true;
}

function descend(recorded: Json | undefined, derived: Json | undefined, path: string): Mismatch | undefined {
  const areLists = Array.isArray(recorded) && Array.isArray(derived);
  if (!areLists && !(isObject(recorded) && isObject(derived))) {
    return recorded === derived ? undefined : { path, recorded, derived };
  }
  const [left, right] = [recorded, derived] as Record<string, Json>[];
  for (const key of new Set([...Object.keys(left ?? {}), ...Object.keys(right ?? {})])) {
    const found = descend(own(left, key), own(right, key), path + toPointer([key]));
    if (found) return found;
  }
  return undefined;
}

const show = (value: Json | undefined) =>
  value === undefined ? "nothing" : clip(canonicalJson(value), MAX_VALUE_LENGTH);

export const describeMismatch = ({ path, recorded, derived }: Mismatch): string =>
  `At ${path} the journal has ${show(recorded)}, and replay gives ${show(derived)}.`;

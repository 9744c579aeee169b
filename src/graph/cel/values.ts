import { canonicalJson } from "../../core/canonical-json.js";
import type { Json } from "../../core/json.js";
import { iso } from "../../core/time.js";
import type { ValueType } from "./types.js";

/** The third truth value. It is returned, never thrown, and is no Error, so it costs no stack trace. */
export class Unknown {
  /** The dotted paths that caused it. `*` stands for an item of a list or a computed key. */
  readonly missing: string[];
  readonly reason: string;

  constructor(missing: string[], reason: string) {
    this.missing = missing;
    this.reason = reason;
  }
}

export const unknown = (reason: string) => new Unknown([], reason);

export const missingFields = (paths: string[]) =>
  new Unknown(paths, `${paths.join(", ")} ${paths.length === 1 ? "is" : "are"} missing`);

/** Names every missing field of the two. A fault of another kind keeps its place as the reason. */
export function mergeUnknown(first: Unknown | undefined, second: Unknown): Unknown {
  if (!first) return second;
  const added = second.missing.filter((path) => !first.missing.includes(path));
  if (added.length === 0) return first;
  const paths = [...first.missing, ...added];
  return first.reason.endsWith(" missing") ? missingFields(paths) : new Unknown(paths, first.reason);
}

export class Timestamp {
  constructor(readonly ms: number) {}

  toJSON(): string {
    return iso(this.ms);
  }
}

export class Duration {
  constructor(readonly ms: number) {}

  toJSON(): string {
    return `${this.ms / 1000}s`;
  }
}

export type Kind = ValueType["kind"];

/** The kind of a value at run time. `any` is for what no operation takes: null, and whatever JSON lacks. */
export function kindOf(value: unknown): Kind {
  if (typeof value === "number") return Number.isFinite(value) ? "number" : "any";
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "bool";
  if (typeof value !== "object" || value === null) return "any";
  if (Array.isArray(value)) return "list";
  if (value instanceof Timestamp) return "timestamp";
  return value instanceof Duration ? "duration" : "object";
}

/** Each kind in an analyst's words. */
export const WORDS: Record<Kind, string> = {
  number: "a number",
  string: "text",
  bool: "true or false",
  timestamp: "a timestamp",
  duration: "a duration",
  list: "a list",
  object: "an object",
  any: "a value",
};

export const describeValue = (value: unknown): string =>
  kindOf(value) === "any" ? (value === null ? "null" : "not a JSON value") : WORDS[kindOf(value)];

export const wrongKind = (text: string, value: unknown, wanted: string) =>
  unknown(`${text} is ${describeValue(value)}, but must be ${wanted}`);

/** A plain copy, in which timestamps and durations are text. */
export const toJson = (value: unknown): Json =>
  typeof value === "object" && value !== null ? JSON.parse(JSON.stringify(value)) : (value as Json);

/** Equal values, and only those, have the same identity. */
export const identityOf = (value: unknown): string => kindOf(value) + canonicalJson(toJson(value));

export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => equal(item, b[at]));
  return typeof a === "object" && typeof b === "object" && identityOf(a) === identityOf(b);
}

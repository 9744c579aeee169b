import { isObject, type Json, type JsonObject, own } from "../../../core/json.js";
import { FIELD_PLACEHOLDER, isEscaped } from "../placeholders.js";

export class BadArgument extends Error {
  constructor(name: string, fault: string) {
    super(`The argument ${JSON.stringify(name)} ${fault}.`);
  }
}

/** A value that can stand within a text. */
export function scalarText(name: string, value: Json | undefined): string {
  if (value === undefined || value === null) throw new BadArgument(name, "is missing");
  if (typeof value === "object") throw new BadArgument(name, "must be a string, a number or a boolean");
  return String(value);
}

export function percentEncode(name: string, text: string): string {
  if (/\p{Cs}/u.test(text)) throw new BadArgument(name, "is not valid Unicode");
  return encodeURIComponent(text);
}

/** The arguments, and the tool's `fields` with their placeholders filled from `values`. Objects are merged. */
export function withFields(args: JsonObject, fields: JsonObject, values: JsonObject, prefix = ""): JsonObject {
  const free = Object.entries(args).filter(([name]) => !Object.hasOwn(fields, name));
  const fixed = Object.entries(fields).flatMap(([name, field]): [string, Json][] => {
    const given = own(args, name);
    if (isObject(given) && isObject(field)) return [[name, withFields(given, field, values, `${prefix}${name}.`)]];
    if (given !== undefined) throw new BadArgument(prefix + name, "is already set by the tool");
    const filled = fillField(field, values);
    return filled === undefined ? [] : [[name, filled]];
  });
  return Object.fromEntries([...free, ...fixed]);
}

/** Undefined if the field holds only optional arguments that were not given. */
function fillField(field: Json, values: JsonObject): Json | undefined {
  if (typeof field === "string") return fillText(field, values);
  if (typeof field !== "object" || field === null || Object.keys(field).length === 0) return field;
  const filled = Array.isArray(field)
    ? field.map((item) => fillField(item, values)).filter((item) => item !== undefined)
    : withFields({}, field, values);
  return Object.keys(filled).length > 0 ? filled : undefined;
}

function fillText(text: string, values: JsonObject): Json | undefined {
  const [, first] = text.split(FIELD_PLACEHOLDER);
  if (first !== undefined && !isEscaped(first) && text === `{${first}}`) return own(values, first);
  return text.replace(FIELD_PLACEHOLDER, (_, name) => (isEscaped(name) ? name : scalarText(name, own(values, name))));
}

/** A list repeats its key, and an object is JSON. */
export function queryPairs(name: string, value: Json): string[] {
  return (Array.isArray(value) ? value : [value])
    .filter((item) => item !== null)
    .map((item) => pair(name, typeof item === "string" ? item : JSON.stringify(item)));
}

/** As Stripe, Rails and PHP read a form: a[b]=c, lists by index, and null as the empty text. */
export function formPairs(name: string, value: Json): string[] {
  if (typeof value !== "object" || value === null) return [pair(name, String(value ?? ""))];
  return Object.entries(value).flatMap(([key, field]) => {
    // Servers decode a key before they read its brackets, so one that holds any could name another field.
    if (!/^[^[\]]+$/.test(key)) throw new BadArgument(name, "cannot have a key that is empty or holds [ or ]");
    return formPairs(`${name}[${key}]`, field);
  });
}

/** The field that a form's key belongs to: `a` for `a[b]`. */
export const formRoot = (key: string): string => /[^[\]]+/.exec(key)?.[0] ?? key;

const pair = (name: string, text: string): string => `${percentEncode(name, name)}=${percentEncode(name, text)}`;

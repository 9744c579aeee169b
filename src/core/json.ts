export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Reads a key that a user or a model chose, where `constructor` must not find the prototype's. */
export const own = <T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined =>
  record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;

const NEEDS_ESCAPES = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;
const MAX_PLAIN_LENGTH = 100;
const FEW_KEYS = 24;

/** A call of JSON.stringify costs more than a look at a short text. */
const quoted = (text: string): string =>
  text.length > MAX_PLAIN_LENGTH || NEEDS_ESCAPES.test(text) ? JSON.stringify(text) : `"${text}"`;

const MAX_LABELS = 2000;
const MAX_LABEL_LENGTH = 24;
const labels = new Map<string, string>();

/** A key as it stands after another field. The same few come in every record. */
function labelOf(key: string): string {
  let label = labels.get(key);
  if (label !== undefined) return label;
  label = [",", quoted(key), ":"].join("");
  if (labels.size === MAX_LABELS) labels.clear();
  if (key.length <= MAX_LABEL_LENGTH) labels.set(key, label);
  return label;
}

/** For a few keys, insertion takes a fraction of the time that the built-in sort needs to set itself up. */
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

/** RFC 8785: sorted keys and no white space, so equal values give equal bytes. Undefined fields are left out. */
export function canonicalJson(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "number") return Number.isFinite(value) ? `${value}` : "null";
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += `${text && ","}${canonicalJson(item)}`;
    return `[${text}]`;
  }
  for (const key of sortedKeys(value)) {
    const field = (value as Record<string, unknown>)[key];
    if (field !== undefined) text += (text ? labelOf(key) : labelOf(key).slice(1)) + canonicalJson(field);
  }
  return `{${text}}`;
}

import { types } from "node:util";
import type { Json } from "../../../core/json.js";
import { MAX_DEPTH } from "../../../core/parse-json.js";
import { MAX_RESPONSE_BYTES } from "../result.js";
import { startOf } from "../shorten-json.js";

const MAX_VALUES = 2_000_000;
const TOO_LARGE = "[too large]";

/** A copy of any value as plain JSON. Never throws: what JSON cannot hold is replaced by a note in its place. */
export function plainJson(root: unknown): Json {
  const ancestors = new Set<object>();
  // Shared references and sparse arrays make a small value as large as one likes once it is written out.
  let valuesLeft = MAX_VALUES;
  let charactersLeft = MAX_RESPONSE_BYTES;
  const isSpent = () => valuesLeft < 0 || charactersLeft < 0;

  function copyText(text: string): string {
    const kept = text.length > charactersLeft ? startOf(text, Math.max(charactersLeft, 0)) + TOO_LARGE : text;
    charactersLeft -= text.length;
    return kept;
  }

  function copyField(holder: object, key: string | number): Json | undefined {
    valuesLeft--;
    try {
      return copy(Reflect.get(holder, key));
    } catch {
      return "[unreadable]";
    }
  }

  function copy(value: unknown): Json | undefined {
    if (value === null || typeof value === "boolean") return value;
    if (typeof value === "number") return copyNumber(value);
    if (typeof value === "string" || typeof value === "bigint") return copyText(String(value));
    if (typeof value !== "object") return undefined;
    if (ancestors.has(value)) return "[circular]";
    if (ancestors.size >= MAX_DEPTH) return "[too deep]";
    ancestors.add(value);
    try {
      const simple = simplify(value);
      if (typeof simple !== "object" || simple === null) return copy(simple);
      return Array.isArray(simple) ? copyItems(simple) : copyFields(simple);
    } finally {
      ancestors.delete(value);
    }
  }

  function copyItems(items: unknown[]): Json {
    const copied: Json[] = [];
    while (copied.length < items.length && !isSpent()) copied.push(copyField(items, copied.length) ?? null);
    if (copied.length < items.length) copied.push(TOO_LARGE);
    return copied;
  }

  function copyFields(fields: object): Json {
    const copied: [string, Json][] = [];
    for (const key of Object.keys(fields)) {
      if (isSpent()) {
        copied.push([TOO_LARGE, true]);
        break;
      }
      charactersLeft -= key.length;
      const field = copyField(fields, key);
      if (field !== undefined) copied.push([key, field]);
    }
    return Object.fromEntries(copied);
  }

  return copyField([root], 0) ?? null;
}

/** As `parseJson` would read it back: a number past 2^53 is text, and -0 is 0. */
function copyNumber(value: number): Json {
  if (!Number.isFinite(value)) return null;
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? String(value) : value + 0;
}

function simplify(value: object): unknown {
  if (ArrayBuffer.isView(value) && !types.isUint8Array(value)) return Array.from(value as Float64Array);
  if (types.isUint8Array(value)) return Buffer.from(value).toString("base64");
  if ("toJSON" in value && typeof value.toJSON === "function") return value.toJSON();
  if (types.isMap(value)) {
    const entries = [...value];
    return entries.every(([key]) => typeof key !== "object") ? Object.fromEntries(entries) : entries;
  }
  if (types.isSet(value)) return [...value];
  if (types.isNativeError(value)) return { name: value.name, message: value.message };
  return types.isBoxedPrimitive(value) ? value.valueOf() : value;
}

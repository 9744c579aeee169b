import { unescape as unescapeUri } from "node:querystring";
import { isObject, type Json } from "../json.js";
import { fromPointer, valueAt } from "../pointer.js";

/** The steps of a `$ref`'s fragment, which is a JSON Pointer within a URI. */
export const pathOfFragment = (fragment: string): string[] => fromPointer(unescapeUri(fragment));

function findById(schema: Json, id: string): Json | undefined {
  if (typeof schema !== "object" || schema === null) return undefined;
  if (isObject(schema) && (schema.$id === id || schema.$id === `${id}#`)) return schema;
  for (const child of Object.values(schema)) {
    const found = findById(child, id);
    if (found) return found;
  }
  return undefined;
}

/** What a `$ref` points at. Undefined when it leads outside the schema. */
export function resolveReference(root: Json, reference: string): Json | undefined {
  const [id = "", fragment = ""] = reference.split("#");
  const target = id ? findById(root, id) : root;
  if (fragment && !fragment.startsWith("/")) return findById(target ?? null, `#${fragment}`);
  return valueAt(target, pathOfFragment(fragment)) as Json | undefined;
}

import { basename, dirname, resolve } from "node:path";
import { unescape as unescapeUri } from "node:querystring";
import { isObject, type Json, type JsonObject } from "../core/json.js";
import { startsWith, toPointer } from "../core/pointer.js";
import { dialectOf, keywordsOf, subschemas } from "../core/schema/keywords.js";
import type { Path } from "./problem.js";
import { numberIn } from "./yaml.js";

/** Reads the file that is named at `from` and whose data will lie at `to`. Undefined when that failed. */
type Open = (file: string, from: Path, to: Path) => Json | undefined;

interface Part {
  schema: Json;
  /** Its place in the bundle. */
  at: Path;
}

const toFragment = (path: Path) => toPointer(path).split("/").map(encodeURIComponent).join("/").replaceAll("%24", "$");

/** Makes a schema self-contained, in place: each file that a `$ref` names becomes one of its definitions. */
export function bundleSchema(root: JsonObject, rootFile: string, open: Open): void {
  const dialect = dialectOf(root);
  const defsKeyword = dialect === "7" ? "definitions" : "$defs";
  const taken = new Set(Object.keys(root[defsKeyword] ?? {}));
  const parts = new Map<string, Part | undefined>([[rootFile, { schema: root, at: [] }]]);

  const partIn = (file: string, from: Path): Part | undefined => {
    if (parts.has(file)) return parts.get(file);
    let name =
      basename(file)
        .replace(/\..*/, "")
        .replace(/[^\w-]/g, "_") || "file";
    while (taken.has(name)) name += "_";
    taken.add(name);
    const schema = open(file, from, [defsKeyword, name]);
    parts.set(file, schema === undefined ? undefined : { schema, at: [defsKeyword, name] });
    return parts.get(file);
  };

  // The map grows as references are followed.
  for (const [file, part] of parts) {
    if (part === undefined) continue;
    const nodes = [...subschemas(part.schema, dialect)];
    // Under a nested `$id`, references are relative to that id and not to the file.
    const scopes = nodes.filter(
      ([{ $id }, path]) => path.length > 0 && typeof $id === "string" && !$id.startsWith("#"),
    );
    for (const [node, path] of nodes) {
      restoreNumbers(node);
      if (typeof node.$ref !== "string" || scopes.some(([, scope]) => startsWith(path, scope))) continue;
      const [address = "", fragment = ""] = node.$ref.split("#");
      const isOwn = address === "" || (isObject(part.schema) && address === part.schema.$id);
      const isFile = !/^[a-z][a-z\d+.-]*:/i.test(address) && !scopes.some(([{ $id }]) => `${$id}`.endsWith(address));
      if (!isOwn && !isFile) continue;
      const target = isOwn ? part : partIn(resolve(dirname(file), unescapeUri(address)), [...part.at, ...path, "$ref"]);
      if (target === undefined) continue;
      const isAnchor = fragment !== "" && !fragment.startsWith("/");
      node.$ref = `#${isAnchor ? "" : toFragment(target.at)}${fragment}`;
    }
  }

  for (const part of parts.values()) {
    if (part === undefined || part.schema === root) continue;
    if (isObject(part.schema)) for (const keyword of ["$id", "$schema"]) delete part.schema[keyword];
    root[defsKeyword] = { ...(root[defsKeyword] as JsonObject), [String(part.at[1])]: part.schema };
  }
}

/** A bound is text when a variable gave it, or when it is so large (that of an int64) that it was taken for an id. */
function restoreNumbers(node: JsonObject): void {
  for (const [keyword, value] of Object.entries(node)) {
    const kind = keywordsOf("2020-12").get(keyword);
    if (kind === "number" || kind === "positive" || kind === "count") node[keyword] = numberIn(value) ?? value;
  }
}

import { closest, distance } from "fastest-levenshtein";
import type { Json } from "../json.js";
import type { Path } from "../pointer.js";
import { dialectOf, keywordsOf, subschemas } from "./keywords.js";

interface SchemaWarning {
  path: Path;
  message: string;
  hint: string;
}

const KEPT_BESIDE_REF = ["$ref", "$id", "$schema", "definitions", "$defs"];

/** What a valid schema says that has no effect, though its author probably meant it to. */
export function schemaWarnings(schema: Json): SchemaWarning[] {
  const dialect = dialectOf(schema);
  const keywords = keywordsOf(dialect);
  const warnings: SchemaWarning[] = [];
  for (const [node, path] of subschemas(schema)) {
    for (const key of Object.keys(node)) {
      const kind = keywords.get(key);
      const besideRef = dialect === "7" && "$ref" in node && kind !== "note" && !KEPT_BESIDE_REF.includes(key);
      const warn = (why: string, hint: string) =>
        warnings.push({ path: [...path, key], message: `"${key}" ${why}, so it has no effect.`, hint });
      if (kind === undefined) {
        const hint = meant(key, [...keywords.keys()]);
        if (hint) warn("is not a keyword of this JSON Schema draft", hint);
      } else if (besideRef) warn('stands beside "$ref" in draft 7', 'Move the "$ref" into allOf: [{ $ref: ... }].');
    }
  }
  return warnings;
}

function meant(key: string, keywords: string[]): string | undefined {
  if (key === "nullable") return 'Allow null in the type: [string, "null"].';
  if (key === "min" || key === "max") return `Did you mean "${key}imum", "${key}Length" or "${key}Items"?`;
  if (keywordsOf("2020-12").has(key)) return "Set $schema to https://json-schema.org/draft/2020-12/schema.";
  if (key === "id" || key === "example" || key.startsWith("x-")) return undefined;
  const folded = keywords.map((keyword) => keyword.toLowerCase());
  const nearest = closest(key.toLowerCase(), folded);
  const isSwap = [...key].sort().join() === [...nearest].sort().join();
  if (!isSwap && distance(key.toLowerCase(), nearest) > (key.length > 5 ? 2 : 1)) return undefined;
  return `Did you mean "${keywords[folded.indexOf(nearest)]}"?`;
}

import { isObject, type Json, type JsonObject } from "../json.js";
import { type Path, valueAt } from "../pointer.js";
import { pathOfFragment } from "./references.js";

export type Dialect = "7" | "2019-09" | "2020-12";

export function dialectOf(schema: Json): Dialect {
  const uri = isObject(schema) ? String(schema.$schema) : "";
  return (["2019-09", "2020-12"] as const).find((dialect) => uri.includes(`/draft/${dialect}/`)) ?? "7";
}

/** Draft 7's keywords, by the kind of value that each takes. */
const DRAFT_7 = {
  schema: "additionalItems additionalProperties contains propertyNames not if then else",
  schemas: "allOf anyOf oneOf",
  items: "items",
  schemaMap: "properties patternProperties definitions $defs",
  dependencies: "dependencies",
  type: "type",
  names: "required",
  list: "enum",
  number: "minimum maximum exclusiveMinimum exclusiveMaximum",
  positive: "multipleOf",
  count: "minLength maxLength minItems maxItems minProperties maxProperties",
  boolean: "uniqueItems",
  text: "$id $ref $schema pattern format",
  any: "const",
  note: "title description default examples $comment readOnly writeOnly deprecated contentMediaType contentEncoding",
};

export type Kind = keyof typeof DRAFT_7;

const SINCE_2019: Partial<Record<Kind, string>> = {
  schema: "unevaluatedItems unevaluatedProperties contentSchema",
  schemas: "prefixItems",
  schemaMap: "dependentSchemas",
  dependencies: "dependentRequired",
  count: "minContains maxContains",
  text: "$anchor $dynamicRef $dynamicAnchor $recursiveRef",
  any: "$recursiveAnchor $vocabulary",
};

const byKeyword = (table: Partial<Record<Kind, string>>) =>
  Object.entries(table).flatMap(([kind, names]) => names.split(" ").map((name) => [name, kind as Kind] as const));

const OLD_KEYWORDS = new Map(byKeyword(DRAFT_7));
const NEW_KEYWORDS = new Map([...OLD_KEYWORDS, ...byKeyword(SINCE_2019)]);

export const keywordsOf = (dialect: Dialect): ReadonlyMap<string, Kind> =>
  dialect === "7" ? OLD_KEYWORDS : NEW_KEYWORDS;

/** Each object in a schema that is itself a schema, the root first. Data under `enum` or `default` is not. */
export function subschemas(root: Json, dialect: Dialect = dialectOf(root)): Map<JsonObject, Path> {
  const found = new Map<JsonObject, Path>();
  const visit = (node: Json | undefined, path: Path): void => {
    if (!isObject(node) || found.has(node)) return;
    found.set(node, path);
    for (const [keyword, value] of Object.entries(node)) {
      const kind = keywordsOf(dialect).get(keyword);
      const isList = Array.isArray(value) && (kind === "schemas" || kind === "items");
      const isMap = isObject(value) && (kind === "schemaMap" || kind === "dependencies");
      if (isList) for (const [index, item] of value.entries()) visit(item, [...path, keyword, index]);
      else if (isMap) for (const [name, item] of Object.entries(value)) visit(item, [...path, keyword, name]);
      else if (kind === "schema" || kind === "items") visit(value, [...path, keyword]);
    }
  };
  visit(root, []);
  // A reference makes a schema of whatever it points at, such as OpenAPI's `#/components/schemas/Order`.
  for (const { $ref } of found.keys()) {
    if (typeof $ref !== "string" || !$ref.startsWith("#/")) continue;
    const path = pathOfFragment($ref.slice(1));
    visit(valueAt(root, path) as Json | undefined, path);
  }
  return found;
}

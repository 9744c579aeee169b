import { LRUCache } from "lru-cache";
import { distinct, sortedEntries } from "../../core/collections.js";
import { isObject, type Json, type JsonObject, own } from "../../core/json.js";
import type { Path } from "../../core/pointer.js";
import { subschemas } from "../../core/schema/keywords.js";
import { compilePattern } from "../../core/schema/pattern.js";
import { resolveReference } from "../../core/schema/references.js";
import { listType, objectType, type ValueType } from "../cel/types.js";

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : value === undefined ? [] : [value]);
const membersOf = (value: Json | undefined): Json[] => (isObject(value) ? sortedEntries(value).map(([, v]) => v) : []);

/** Every schema that may apply at one place. A `grounded` in any alternative counts, so that none can be dodged. */
function expand(root: JsonObject, schemas: (Json | undefined)[]): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const target = typeof schema.$ref === "string" ? resolveReference(root, schema.$ref) : undefined;
    const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else, target].flatMap(listOf);
    for (const next of [...branches, ...membersOf(schema.dependencies), ...membersOf(schema.dependentSchemas)]) {
      if (isObject(next)) found.add(next);
    }
  }
  return [...found];
}

const expansions = new WeakMap<JsonObject, Map<JsonObject, JsonObject[]>>();

/** Nearly every place has one schema, and every call of a tool asks for it again. */
function expandOnce(root: JsonObject, schemas: (Json | undefined)[]): JsonObject[] {
  const [only] = schemas;
  if (schemas.length !== 1 || !isObject(only)) return expand(root, schemas);
  const known = expansions.get(root) ?? new Map<JsonObject, JsonObject[]>();
  const expanded = known.get(only) ?? expand(root, schemas);
  expansions.set(root, known.set(only, expanded));
  return expanded;
}

const propertiesOf = (schema: JsonObject): JsonObject => (isObject(schema.properties) ? schema.properties : {});

const patterns = new LRUCache<string, ReturnType<typeof compilePattern>>({
  max: 1000,
  memoMethod: (source) => compilePattern(source),
});

function matchesPattern(name: string, source: string): boolean {
  try {
    return patterns.memo(source).test(name);
  } catch {
    // The schema's own check reports this. In doubt, the property is grounded.
    return true;
  }
}

/** Without `name`: of any property that is not listed. */
const fieldSchemas = (schemas: JsonObject[], name?: string): (Json | undefined)[] =>
  schemas.flatMap((schema) => {
    const { additionalProperties, patternProperties } = schema;
    if (name === undefined) return [additionalProperties, ...membersOf(patternProperties)];
    const listed = own(propertiesOf(schema), name);
    if (!isObject(patternProperties)) return [listed ?? additionalProperties];
    const matching = sortedEntries(patternProperties).filter(([source]) => matchesPattern(name, source));
    return matching.length > 0 ? [listed, ...matching.map(([, each]) => each)] : [listed ?? additionalProperties];
  });

/** Without `index`: of any item. */
const itemSchemas = (schemas: JsonObject[], index?: number): (Json | undefined)[] =>
  schemas.flatMap(({ items, prefixItems, additionalItems }) => {
    const [tuple, rest] = Array.isArray(items) ? [items, additionalItems] : [listOf(prefixItems), items];
    return index === undefined ? [...tuple, rest] : [tuple[index] ?? rest];
  });

const typesOf = (schemas: JsonObject[]) =>
  distinct(schemas.flatMap(({ grounded }) => (grounded === undefined ? [] : String(grounded))));

export interface GroundedPlace {
  path: string;
  types: string[];
  /** It can hold more than one id. */
  many: boolean;
}

/** The places in a tool's arguments that are grounded, and the type of the `grounded` variable that mirrors them. */
export function groundedPlaces(root: JsonObject, typeOfEntity: (type: string) => ValueType) {
  const places: GroundedPlace[] = [];
  const seen = new Map<string, ValueType | undefined>();
  const numbers = new Map<JsonObject, number>();
  const numberOf = (schema: JsonObject) => numbers.get(schema) ?? numbers.set(schema, numbers.size).size - 1;
  const below = new Map<string, GroundedPlace[]>();

  function visit(given: (Json | undefined)[], path: string, many: boolean): ValueType | undefined {
    const schemas = expand(root, given);
    if (schemas.length === 0) return undefined;
    const key = schemas.map(numberOf).join();
    const types = typesOf(schemas);
    const isList = schemas.some(({ type }) => listOf(type).includes("array"));
    if (types[0] !== undefined) {
      places.push({ path, types, many: many || isList });
      if (isList) expand(root, itemSchemas(schemas)).forEach(numberOf);
      return isList ? listType(typeOfEntity(types[0])) : typeOfEntity(types[0]);
    }
    // A schema that is met again, by recursion or by reuse, is walked once. What it grounds can then be many.
    if (seen.has(key)) {
      for (const place of below.get(key) ?? []) place.many = true;
      return below.has(key) ? seen.get(key) : { kind: "any" };
    }
    seen.set(key, undefined);
    const before = places.length;
    const names = distinct(schemas.flatMap((schema) => Object.keys(propertiesOf(schema)))).sort();
    const fields = names.flatMap((name) => {
      const type = visit(fieldSchemas(schemas, name), path ? `${path}.${name}` : name, many);
      return type ? [[name, type] as const] : [];
    });
    const others = visit(fieldSchemas(schemas), `${path}.*`, true);
    const item = visit(itemSchemas(schemas), `${path}[]`, true);
    const type =
      fields.length > 0 || others ? objectType(Object.fromEntries(fields), !!others) : item && listType(item);
    below.set(key, places.slice(before));
    seen.set(key, type);
    return type;
  }

  const type = visit([root], "", false) ?? objectType({});
  // A definition that nothing refers to is harmless, unless a reference could not be followed.
  const isLost = [...numbers.keys()].some(
    ({ $ref }) => typeof $ref === "string" && resolveReference(root, $ref) === undefined,
  );
  const unreached = [...subschemas(root)].filter(
    ([schema, [first]]) =>
      schema.grounded !== undefined &&
      !numbers.has(schema) &&
      (isLost || (first !== "definitions" && first !== "$defs")),
  );
  return { places, type, unreached: unreached.map(([, path]) => path) };
}

export interface GroundedValue {
  path: Path;
  type: string;
  value: Json;
}

/** The arguments' shape with each grounded value replaced, and all else left out. Null stands for no value. */
export function mapGrounded(root: JsonObject, args: JsonObject, replace: (found: GroundedValue) => Json): Json {
  function visit(given: (Json | undefined)[], value: Json, path: Path, inherited?: string): Json | undefined {
    const schemas = expandOnce(root, given);
    const type = typesOf(schemas)[0] ?? inherited;
    if (value === null || (schemas.length === 0 && type === undefined)) return undefined;
    if (Array.isArray(value)) {
      return value.map((item, index) => visit(itemSchemas(schemas, index), item, [...path, index], type) ?? null);
    }
    if (type !== undefined) return replace({ path, type, value });
    if (!isObject(value)) return undefined;
    return Object.fromEntries(
      sortedEntries(value).flatMap(([name, field]) => {
        const mapped = visit(fieldSchemas(schemas, name), field, [...path, name]);
        return mapped === undefined ? [] : [[name, mapped]];
      }),
    );
  }
  return visit([root], args, []) ?? {};
}

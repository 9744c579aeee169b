import { isObject, type Json, type JsonObject } from "../../../core/json.js";
import { valueAt } from "../../../core/pointer.js";
import { pathOfFragment } from "../../../core/schema/references.js";
import { ref } from "./shapes.js";

const words = (text: string) => text.split(" ");

/** Keywords that mean the same in both dialects. */
const SAME = words(
  "title description format pattern minLength maxLength minimum maximum multipleOf minItems maxItems uniqueItems minProperties maxProperties readOnly writeOnly deprecated",
);
/** Keywords that OpenAPI 3.0 has no way to say. */
const LOST = words(
  "if contains propertyNames patternProperties dependencies dependentRequired dependentSchemas prefixItems unevaluatedItems unevaluatedProperties",
);
const NULL = { type: "string", nullable: true, enum: [null] };

/**
 * A JSON Schema as OpenAPI 3.0 components: its own under `name`, and one for each target of a `$ref`.
 * What 3.0 cannot say is left out, always so that the result accepts more than the original, never less.
 */
export function toOpenApiSchemas(name: string, root: Json): Record<string, JsonObject> {
  const components: Record<string, JsonObject> = {};
  const names = new Map<unknown, string>();
  const exact = new Set<unknown>();
  let losses = 0;

  function component(schema: Json): JsonObject {
    const known = names.get(schema);
    if (known !== undefined) {
      if (!exact.has(schema)) losses++;
      return ref(known);
    }
    const own = names.size === 0 ? name : `${name}.${names.size}`;
    names.set(schema, own);
    const before = losses;
    components[own] = convert(schema);
    if (losses === before) exact.add(schema);
    return ref(own);
  }

  function follow(reference: string): JsonObject {
    const isLocal = /^#(\/|$)/.test(reference);
    const target = isLocal ? valueAt(root, pathOfFragment(reference.slice(1))) : undefined;
    if (target !== undefined) return component(target as Json);
    losses++;
    return {};
  }

  function convert(schema: Json | undefined): JsonObject {
    if (!isObject(schema)) return schema === false ? { not: {} } : {};
    if (typeof schema.$ref === "string") return follow(schema.$ref);
    if (LOST.some((keyword) => keyword in schema) || Array.isArray(schema.items)) losses++;
    const own = Object.fromEntries(Object.entries(schema).filter(([keyword]) => SAME.includes(keyword)));
    const result: JsonObject = { ...own, ...boundsOf(schema), ...membersOf(schema) };
    const parts = [typeOf(schema.type), ...valuesOf(schema), ...combinationsOf(schema)];
    const rest: JsonObject[] = [];
    for (const part of parts) {
      if (Object.keys(part).some((keyword) => keyword in result)) rest.push(part);
      else Object.assign(result, part);
    }
    if (Array.isArray(schema.allOf)) rest.push(...schema.allOf.map(convert));
    if (rest.length > 0) result.allOf = rest;
    if (result.type === "array") result.items ??= {};
    if (Array.isArray(schema.examples) && schema.examples[0] !== undefined) result.example = schema.examples[0];
    return result;
  }

  function membersOf(schema: JsonObject): JsonObject {
    const { properties, required, additionalProperties: others, items } = schema;
    const result: JsonObject = {};
    if (isObject(properties))
      result.properties = Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, convert(each)]));
    if (Array.isArray(required) && required.length > 0) result.required = required;
    if (others !== undefined && !schema.patternProperties)
      result.additionalProperties = isObject(others) ? convert(others) : others;
    if (items !== undefined && !Array.isArray(items) && !schema.prefixItems) result.items = convert(items);
    return result;
  }

  /** A looser branch would make `oneOf` and `not` stricter, so they are kept only where nothing in them was lost. */
  function combinationsOf({ anyOf, oneOf, not }: JsonObject): JsonObject[] {
    const parts: JsonObject[] = Array.isArray(anyOf) ? [{ anyOf: anyOf.map(convert) }] : [];
    if (Array.isArray(oneOf)) {
      const before = losses;
      const branches = oneOf.map(convert);
      parts.push(losses === before ? { oneOf: branches } : { anyOf: branches });
    }
    if (not !== undefined) {
      const before = losses;
      const negated = convert(not);
      if (losses === before) parts.push({ not: negated });
    }
    return parts;
  }

  component(root);
  return components;
}

function typeOf(type: Json | undefined): JsonObject {
  if (type === undefined) return {};
  const types = Array.isArray(type) ? type : [type];
  const nullable: JsonObject = types.includes("null") ? { nullable: true } : {};
  const [first, ...others] = types.filter((each) => each !== "null");
  if (first === undefined) return NULL;
  if (others.length === 0) return { type: first, ...nullable };
  const branchOf = (each: Json): JsonObject => ({ type: each, ...nullable, ...(each === "array" && { items: {} }) });
  return { anyOf: [first, ...others].map(branchOf) };
}

function valuesOf(schema: JsonObject): JsonObject[] {
  const lists = [schema.enum, schema.const === undefined ? undefined : [schema.const]].filter(Array.isArray);
  return lists.map((values): JsonObject => (values.length > 0 ? { enum: values } : { not: {} }));
}

/** In OpenAPI 3.0 an exclusive bound is a flag on `minimum` or `maximum`. */
function boundsOf({ minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below }: JsonObject): JsonObject {
  return {
    ...(typeof above === "number" && above >= Number(minimum ?? above) && { minimum: above, exclusiveMinimum: true }),
    ...(typeof below === "number" && below <= Number(maximum ?? below) && { maximum: below, exclusiveMaximum: true }),
  };
}

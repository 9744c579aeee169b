import { describe, expect, it } from "vitest";
import type { Json } from "../../../src/core/json.js";
import { compileExpression } from "../../../src/graph/cel/expression.js";
import { typeOfSchema } from "../../../src/graph/cel/schema-types.js";
import { refusal } from "./support.js";

const number = { type: "number" };
const text = { type: "string" };
const withA = (a: Json) => ({ type: "object", properties: { a } });

describe("the type of a schema", () => {
  it.each<[string, Json, string, string]>([
    ["an integer", { type: "integer" }, "x", "number"],
    ["a nullable text", { type: ["string", "null"] }, "x", "string"],
    ["two types", { type: ["string", "number"] }, "x", "any"],
    ["an enum", { enum: ["a", null] }, "x", "string"],
    ["a constant", { const: true }, "x", "bool"],
    ["items", { type: "array", items: withA(number) }, "x[0].a", "number"],
    ["a mixed tuple", { type: "array", items: [number, text] }, "x[0]", "any"],
    ["an object with no listed fields", { type: "object" }, "x.a.b", "any"],
    ["further properties", { ...withA(number), additionalProperties: true }, "x.b", "any"],
    ["a field that is only required", { ...withA(number), required: ["b"] }, "x.b", "any"],
    ["a reference", { ...withA({ $ref: "#/definitions/a~1b" }), definitions: { "a/b": text } }, "x.a", "string"],
    ["an anchor", { ...withA({ $ref: "#n" }), definitions: { n: { $id: "#n", ...number } } }, "x.a", "number"],
    ["an outside reference", withA({ $ref: "other.json" }), "x.a", "any"],
    ["a reference to itself", { $ref: "#" }, "x", "any"],
    ["recursion", { type: "object", properties: { next: { $ref: "#" }, a: text } }, "x.next.next.next.a", "string"],
    ["allOf", { allOf: [withA(number), { properties: { b: text } }] }, "x.b", "string"],
    ["alternatives that agree", { oneOf: [withA(number), withA(number), { type: "null" }] }, "x.a", "number"],
    ["alternatives that differ", { anyOf: [withA(number), withA(text)] }, "x.a", "any"],
    ["a branch", { ...withA(text), if: withA({ const: "k" }), else: { properties: { b: number } } }, "x.b", "number"],
  ])("follows %s", (_, schema, source, kind) => {
    expect(compileExpression(source, { x: typeOfSchema(schema) }).type.kind).toBe(kind);
  });

  it("catches a misspelt field at any depth of a recursive schema", () => {
    const x = typeOfSchema({ type: "object", properties: { parts: { type: "array", items: { $ref: "#" } } } });
    expect(refusal("x.parts[0].parts[0].prats", { x })).toContain(`Did you mean "parts"?`);
  });
});

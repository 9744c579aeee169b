import { describe, expect, it } from "vitest";
import { compileSchema, SchemaError, schemaWarnings } from "../../src/core/schema/validator.js";

const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";
const refusals = (schema, value, options?) =>
  compileSchema(schema, options)(value).map(({ path, message }) => `${path} ${message}`.trim());

const order = {
  type: "object",
  required: ["amount", "buyer"],
  additionalProperties: false,
  properties: {
    amount: { type: "number", exclusiveMinimum: 0, multipleOf: 0.01 },
    currency: { enum: ["CNY", "USD"], default: "CNY" },
    buyer: { type: "object", required: ["phone"], properties: { phone: { type: "string", format: "phone" } } },
    items: { type: "array", items: { $ref: "#/definitions/item" } },
  },
  definitions: { item: { type: "object", required: ["sku/id"] } },
};
const buyer = { phone: "+8613800138000" };

describe("a refusal", () => {
  it("names every faulty field, and a missing one by its own path", () => {
    expect(refusals(order, { buyer: {}, items: [{ "sku/id": 1 }, {}], note: "" })).toEqual([
      "/amount is required",
      "/note is not a known field",
      "/buyer/phone is required",
      "/items/1/sku~1id is required",
    ]);
  });

  it("comes without coercing, filling in or stripping anything", () => {
    const value = { amount: "12.50", buyer, extra: 1 };

    expect(refusals(order, value)).toEqual(["/extra is not a known field", "/amount must be a number"]);
    expect(value).toEqual({ amount: "12.50", buyer, extra: 1 });
  });

  it.each([
    [{ enum: ["web", "app"] }, "private", 'must be one of ["web","app"]'],
    [{ maxLength: 1 }, "private", "must have at most 1 character"],
    [{ exclusiveMinimum: 0 }, 0, "must be above 0"],
    [{ dependencies: { card: ["expiry"] } }, { card: 1 }, '/expiry is required when "card" is given'],
    [{ if: { required: ["card"] }, else: { required: ["iban"] } }, {}, "/iban is required"],
    [{ anyOf: [{ type: "null" }, { type: "object", required: ["a"] }] }, {}, "/a is required"],
    [{ anyOf: [{ type: "null" }, { type: "string" }] }, 1, "must be null or a string"],
    [
      { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
      {},
      "fits none of the allowed forms (/a is required; /b is required)",
    ],
    [{ oneOf: [{ minimum: 0 }, { maximum: 9 }] }, 5, "fits more than one of the allowed forms"],
    [{ contains: { type: "string" } }, [1, 2], "must have at least 1 item of the required form"],
    [{ propertyNames: { maxLength: 2 } }, { abc: 1 }, "/abc has a name that must have at most 2 characters"],
    [
      { propertyNames: { anyOf: [{ const: "a" }, { const: "b" }] } },
      { c: 1 },
      '/c fits none of the allowed forms (has a name that must be "a"; has a name that must be "b")',
    ],
    [{ $schema: DRAFT_2020, prefixItems: [{ type: "string" }] }, [1], "/0 must be a string"],
    [{ $schema: DRAFT_2020, unevaluatedProperties: false }, { b: 1 }, "/b is not a known field"],
  ])("of %j for %j reads: %s", (schema, value, expected) => {
    expect(refusals(schema, value)).toEqual([expected]);
  });

  it("cuts a long quotation between characters", () => {
    expect(refusals({ const: "😀".repeat(200) }, "")).toEqual([`must be "${"😀".repeat(99)}…`]);
  });

  it("lists at most 20 faults", () => {
    expect(refusals({ items: { type: "string" } }, Array(100).fill(1))).toHaveLength(20);
  });

  it("ends a check whose work doubles at each level", () => {
    const branch = { type: "array", items: { $ref: "#" } };
    const value = JSON.parse(`${"[".repeat(60)}1${"]".repeat(60)}`);

    expect(refusals({ anyOf: [branch, { ...branch, minItems: 1 }] }, value)).toEqual([
      "is too large or too deeply nested to be checked against its schema",
    ]);
  });
});

describe("a verdict", () => {
  it("takes every whole number of cents as a multiple of 0.01, and nothing between", () => {
    const validate = compileSchema({ multipleOf: 0.01 });
    const amounts = Array.from({ length: 5000 }, (_, cents) => (cents / 100).toFixed(2));

    expect(amounts.filter((text) => validate(Number(text)).length > 0)).toEqual([]);
    expect(amounts.filter((text) => validate(Number(`${text}5`)).length === 0)).toEqual([]);
  });

  it.each(["__proto__", "constructor", "toString"])("treats a field named %s as any other", (name) => {
    const schema = { required: [name], properties: { [name]: { type: "string" } } };

    expect(refusals(schema, {})).toEqual([`/${name} is required`]);
    expect(refusals(schema, { [name]: 1 })).toEqual([`/${name} must be a string`]);
    expect(refusals({ uniqueItems: true }, [{ [name]: 1 }, { [name]: 2 }])).toEqual([]);
  });

  it("keeps two schemas with one $id apart, and leaves them unchanged", () => {
    const [text, number] = ["string", "number"].map((type) => Object.freeze({ $id: "urn:shop:order", type }));

    expect([refusals(text, "a"), refusals(number, "a")]).toEqual([[], ["must be a number"]]);
  });
});

describe("a format", () => {
  it.each([
    ["phone", "+8613800138000", ["13800138000", "+0123", "+86 138", "+1234567890123456", "+123\n"]],
    ["date-time", "2026-01-31T09:30:00+08:00", ["2026-02-30T09:30:00Z", "2026-01-31T09:30:00"]],
    ["email", "a@example.com", ["a@", "a b@example.com"]],
    ["idn-email", "用户@例子.com", ["用户"]],
    ["idn-hostname", "例子.com", ["例子.com/a", "-a.com"]],
    ["iri", "https://例子.com/订单", ["订单"]],
    ["url", "https://example.com/a", ["example.com", "javascript:a"]],
    ["byte", "aGk=", ["aGk", "aGk=\n!!!"]],
  ])("%s takes %s", (format, good, bad) => {
    const validate = compileSchema({ format });

    expect([good, ...bad].filter((text) => validate(text).length === 0)).toEqual([good]);
  });

  it("of the user's must match the whole text, and may replace a built-in one", () => {
    const options = { formats: { phone: "1[0-9]{10}" } };

    expect(refusals({ format: "phone" }, "13800138000", options)).toEqual([]);
    expect(refusals({ format: "phone" }, "13800138000x", options)).toEqual(['must have the format "phone"']);
  });

  it("of the user's is refused when it is no expression", () => {
    expect(() => compileSchema({}, { formats: { sku: "(" } })).toThrow('The format "sku" is not a valid');
  });
});

describe("a fault in a schema", () => {
  it.each([
    [{ properties: { a: { type: "text" } } }, ["properties", "a", "type"], 'Unknown type "text"'],
    [{ properties: { a: { required: true } } }, ["properties", "a", "required"], "a list of names"],
    [{ properties: { a: "string" } }, ["properties", "a"], "must be a mapping"],
    [{ items: [{ format: "datetime" }] }, ["items", 0, "format"], 'Unknown format "datetime"'],
    [{ not: { pattern: "(" } }, ["not", "pattern"], "not a valid regular expression"],
    [{ exclusiveMinimum: true }, ["exclusiveMinimum"], "must be a number"],
    [{ items: { $ref: "#/definitions/gone" } }, ["items", "$ref"], "leads nowhere"],
    [{ $ref: "urn:shop:elsewhere" }, ["$ref"], "leads nowhere"],
    [{ allOf: [{ $ref: "#" }] }, [], "leads back to itself"],
  ])("is reported at its place: %j", (schema, path, words) => {
    expect(() => compileSchema(schema)).toThrow(SchemaError);
    expect(() => compileSchema(schema)).toThrow(
      expect.objectContaining({ path, message: expect.stringContaining(words) }),
    );
  });

  it("is a warning when it only has no effect", () => {
    const schema = {
      requierd: ["a"],
      "x-owner": "risk",
      properties: { a: { nullable: true, default: { maxlength: 1 } }, b: { $ref: "#", minimum: 1, title: "B" } },
    };

    expect(schemaWarnings(schema).map(({ path, hint }) => [path.join("."), hint])).toEqual([
      ["requierd", 'Did you mean "required"?'],
      ["properties.a.nullable", expect.stringContaining('"null"')],
      ["properties.b.minimum", expect.stringContaining("allOf")],
    ]);
  });
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { canonicalJson } from "../../src/core/canonical-json.js";
import { hashOf, sha256 } from "../../src/core/hash.js";
import { isObject } from "../../src/core/json.js";

function plainly(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(plainly)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${plainly(value[key])}`)}}`;
}

it("writes every UTF-16 unit and odd number as JSON.stringify does", () => {
  const units = Array.from({ length: 0x10000 }, (_, unit) => String.fromCharCode(unit));
  const values = [...units, "😀", -0, 1e21, 1e-7, Number.NaN, Number.POSITIVE_INFINITY];

  expect(values.filter((value) => canonicalJson(value) !== JSON.stringify(value))).toEqual([]);
});

it("sorts the keys of small and large objects by their UTF-16 units", () => {
  const object = fc.dictionary(fc.string({ unit: "binary", maxLength: 3 }), fc.jsonValue({ maxDepth: 2 }), {
    maxKeys: 40,
    size: "max",
  });

  fc.assert(
    fc.property(object, (value) => canonicalJson(value) === plainly(value)),
    { seed: 7, numRuns: 60 },
  );
});

it("writes a value that outgrows its buffer, and a small one after it", () => {
  const large = { b: Array.from({ length: 5000 }, (_, n) => ({ n, text: "é😀 ".repeat(n % 40) })), a: "x".repeat(1e5) };

  expect(canonicalJson(large)).toBe(plainly(large));
  expect(hashOf(large)).toBe(`sha256:${sha256(plainly(large))}`);
  expect(canonicalJson({ b: undefined, a: [undefined] })).toBe('{"a":[null]}');
});

it("is not upset by a getter that writes JSON itself, or that throws", () => {
  const nested = {
    get a() {
      return canonicalJson({ z: "y".repeat(1e5) }).length;
    },
  };

  expect(canonicalJson([1, nested])).toBe('[1,{"a":100008}]');
  expect(() => canonicalJson([1, { a: 1n }])).toThrow(TypeError);
  expect(canonicalJson([2])).toBe("[2]");
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { boundResult, trimResult } from "../../../src/loop/tools/result.js";

const size = (value) => Buffer.byteLength(JSON.stringify(value));

it("returns data that just fits as it is, and cuts it one byte later", () => {
  const data = { note: "好".repeat(40) };
  expect(boundResult(data, size(data))).toBe(data);
  expect(boundResult(data, size(data) - 1)).toMatchObject({ truncated: true, bytes: size(data) });
});

it("fills the room with a text, never overflows it, and splits no character", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "好", "😀", '"', "\u0001"), minLength: 300, maxLength: 400 });
  const property = fc.property(text, fc.integer({ min: 50, max: 290 }), (note, maxBytes) => {
    const bounded = boundResult(note, maxBytes);
    expect(size(bounded)).toBeLessThanOrEqual(maxBytes);
    expect(size(bounded)).toBeGreaterThan(maxBytes - 6);
    expect(bounded.preview.isWellFormed()).toBe(true);
    expect(note.startsWith(bounded.preview)).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

const charge = (n) => ({
  id: `ch_${n}`,
  amount: 100 * n,
  billing_details: { address: { city: "Köln", line1: null }, name: "A customer" },
  payment_method_details: Object.fromEntries(Array.from({ length: 80 }, (_, at) => [`detail_${at}`, "x".repeat(20)])),
  refunds: { data: [{ id: `re_${n}`, amount: 1 }] },
  customer: n === 0 ? null : `cus_${n}`,
});
const list = { object: "list", data: Array.from({ length: 10 }, (_, n) => charge(n)), has_more: true };

it("keeps a long list's first items whole, and the fields that follow it", () => {
  expect(boundResult(list, 16_384)).toEqual({
    truncated: true,
    bytes: size(list),
    omitted: ["data: the last 5 of 10 items"],
    preview: { ...list, data: list.data.slice(0, 5) },
  });
});

it("shortens a long text within an item, and keeps its neighbours", () => {
  const { preview, omitted } = boundResult([{ log: "x".repeat(5000), status: "paid" }], 1000);
  expect(preview).toEqual([{ log: expect.stringMatching(/^x{500,}…$/), status: "paid" }]);
  expect(omitted).toEqual(["[0].log: the end of the text"]);
});

it("keeps whole fields of a wide object", () => {
  const wide = Object.fromEntries(Array.from({ length: 50_000 }, (_, n) => [`id${n}`, { note: "x".repeat(100) }]));
  const { preview, omitted } = boundResult(wide, 16_384);
  const kept = Object.entries(preview);
  expect(kept.length).toBeGreaterThan(100);
  expect(kept).toEqual(Object.entries(wide).slice(0, kept.length));
  expect(omitted).toEqual([`${50_000 - kept.length} of 50000 fields`]);
});

it("keeps any JSON within the limit, invents nothing, and says that it cut", () => {
  const isPartOf = (part, whole) => {
    if (typeof part === "string") return part === whole || whole.startsWith(part.slice(0, -1));
    if (typeof part !== "object" || part === null) return part === whole;
    return Object.entries(part).every(([key, field]) => Object.hasOwn(whole, key) && isPartOf(field, whole[key]));
  };
  const text = fc.string({ unit: "binary", maxLength: 200, size: "max" });
  const values = fc.array(fc.oneof(fc.jsonValue({ depthSize: "medium" }), fc.dictionary(text, text)), { minLength: 3 });
  const property = fc.property(values, fc.boolean(), fc.integer({ min: 256, max: 2000 }), (items, keyed, maxBytes) => {
    const data = keyed ? { ...items } : items;
    fc.pre(size(data) > maxBytes);
    const bounded = boundResult(data, maxBytes);
    expect(size(bounded)).toBeLessThanOrEqual(maxBytes);
    expect(isPartOf(bounded.preview, data)).toBe(true);
    expect(bounded.omitted).not.toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it("trims a result to its paths, through lists", () => {
  const fields = ["data.id", "data.refunds.data.amount", "data.customer.email", "has_more", "constructor", "none.x"];
  expect(trimResult({ ...list, data: list.data.slice(0, 2) }, fields)).toEqual({
    data: [
      { id: "ch_0", refunds: { data: [{ amount: 1 }] }, customer: null },
      { id: "ch_1", refunds: { data: [{ amount: 1 }] } },
    ],
    has_more: true,
  });
  expect(trimResult([{ a: { b: 1, c: 2 }, d: 3 }], ["a.b", "a"])).toEqual([{ a: { b: 1, c: 2 } }]);
  expect(trimResult("plain", ["id"])).toBe("plain");
});

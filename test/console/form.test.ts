import { expect, it } from "vitest";
import { inputOf, textOf } from "../../console/src/playground/form.js";

const properties = { device: { type: ["string", "null"] }, amount: { type: "number" }, tier: { enum: ["1", "2"] } };

it("sends the values of a copied input as they came", () => {
  const form = { filled: { device: null, order: "12345", flag: "true", note: "", amount: 5 }, typed: {} };

  expect(inputOf(form, properties)).toEqual(form.filled);
  expect(["device", "order", "constructor"].map((name) => textOf(form, name))).toEqual(["null", "12345", ""]);
});

it("reads what was typed by its field's schema, and leaves out a field that was emptied", () => {
  const form = { filled: { amount: 5, note: "old" }, typed: { device: "42", amount: "7.5", tier: "2", note: "" } };

  expect(inputOf(form, properties)).toEqual({ device: "42", amount: 7.5, tier: "2" });
});

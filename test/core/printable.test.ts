import { expect, it } from "vitest";
import { printable } from "../../src/core/printable.js";

it.each([
  ["\u001b[2J", "\\u001b[2J"],
  ["a\u202eb", "a\\u202eb"],
  ["ref\u200bund", "ref\\u200bund"],
  ["ok\u{e0041}", "ok\\udb40\\udc41"],
])("spells out what a reader would not see in %j", (text, shown) => {
  expect(printable(text)).toBe(shown);
});

it("keeps lines, Chinese, and the joiners that scripts and emoji need", () => {
  const text = "退款\n\t👩\u200d💻 می\u200cروم";
  expect(printable(text)).toBe(text);
});

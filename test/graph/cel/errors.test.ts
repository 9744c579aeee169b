import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compileExpression, ExpressionError } from "../../../src/graph/cel/expression.js";
import { BOOL, listType, NUMBER, objectType, STRING } from "../../../src/graph/cel/types.js";
import { evaluate, refusal, SEEDED, unknownOf } from "./support.js";

const items = listType(objectType({ price: NUMBER, sku: STRING }));
const scope = {
  input: objectType({ amount: NUMBER, country: STRING, vip: BOOL, items }),
  lists: objectType({ blocked: listType(STRING) }),
};

describe("a slip", () => {
  it.each([
    ["input.amuont > 5", `Did you mean "amount"?`],
    ["inptu.amount > 5", `Did you mean "input"?`],
    ["amount > 5", `Did you mean "input.amount"?`],
    ["input.country == Germany", `write "Germany" in quotes`],
    ["input.vip == True", `Did you mean "true"?`],
    ["input.country in lists.bloked", `Did you mean "blocked"?`],
    ["input.items.all(item, item.prise > 0)", `Did you mean "price"?`],
    ["input.items.all(i, item, item.sku > i)", "item.sku (text) with i (a number)"],
    ["input.country.startswith('U')", `Did you mean "startsWith"?`],
    ["input.amount = 5", "Write =="],
    ["input.amount === 5", "Write == or !="],
    ["input.amount <> 5", "Write !="],
    ["input.amount => 5", "Write >="],
    ["input.vip and input.amount > 5", "Write &&"],
    ["input.country == 'a and b' OR input.vip", "Write ||"],
    ["not input.vip", "Write !"],
    ["not (input.vip)", "Write !"],
    ["input.country not in ['US']", "!(x in list)"],
    ["input.country in ('US', 'CA')", "square brackets"],
    ["input.country is null", "x == null"],
    ["input.country like 'U%'", "text.contains"],
    ["input.country contains 'U'", "text.contains"],
    ["input.country == “US”", "straight quotes"],
    ["input.country == 'US", "Close the text"],
    ["input.country == 'US' || 'CA'", `x in ["a", "b"]`],
    ["input.amount > 10,000", "without separators"],
    ["input.amount > $100", "plain number"],
    ["input.amount > 5%", "0.05"],
    ["input.amount > '5'", "without quotes"],
    ["input.amount in ['5']", "without quotes"],
    ["input.amount > null", "x == null"],
    ["1 < input.amount < 5", "a < x && x < b"],
    ["input.items.length > 1", "size(input.items)"],
    ["input.items.price > 1", "input.items[0].price"],
    ["sum(input.items) > 1", "items.map(item, item.price)"],
    ["input.items.all(item.price > 1)", "items.all(item, item.price > 0)"],
    ["input.items.all(x, x, true)", "a name for the item"],
    ["input.items.transformList(item, 1)", "transformList(i, item,"],
    ["input.vip ? 1 : 'no'", "same kind"],
    ["now() > 1", "do not read the clock"],
    ["timestamp('2025-02-30')", "real date"],
    ["timestamp('2025-01-31T09:30:00')", "offset"],
    ["timestamp(0).getHours('Asia/Shangai')", "not a time zone"],
    ["duration('3 days')", "1h30m"],
    ["input.country.matches('(?=a)')", "RE2"],
    [String.raw`input.country.matches("\d")`, "Double the backslash"],
    ["size(lists.blocked) > 0", "only at the right of in"],
    ["input.items.exists(item, item.sku in lists.blocked)", `macro variable "item"`],
    ["input.amount == 12345678901234567890", "in quotes"],
    ["input.amount < 1e999", "too large"],
    ["input.amount >", "ends too early"],
    [" ", "empty"],
  ])("such as %s is refused with: %s", (source, words) => {
    expect(refusal(source, scope)).toContain(words);
  });

  it("is refused when the result is not of the kind asked for", () => {
    expect(() => compileExpression("input.amount", scope, "bool")).toThrow("is a number, but must be true or false");
  });

  it("of any shape gives an ExpressionError, and no other", () => {
    const tokens = `input . amount items lists blocked ( ) [ ] { } , : ? ! - + / == = < && in " ' \\ 1 0x 1u 1.5 b"a"
      null has( .all( .map( .transformList( cel.bind( x size( .? // "\\u12" "\\777" 款`.split(/\s+/);
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...tokens), { maxLength: 8 }), (parts) => {
        try {
          compileExpression(parts.join(""), scope);
        } catch (error) {
          expect(error).toBeInstanceOf(ExpressionError);
        }
      }),
      { ...SEEDED, numRuns: 5000 },
    );
  });
});

describe("limits", () => {
  it.each([
    ["brackets", `${"(".repeat(4000)}1${")".repeat(4000)}`],
    ["negations", `${"!".repeat(9000)}true`],
    ["sums", `1${"+1".repeat(4000)}`],
    ["fields", `a${".a".repeat(4000)}`],
  ])("refuses a deep run of %s", (_, source) => {
    expect(refusal(source)).toContain("more than 200 levels");
  });

  it("refuses a source of over 10,000 characters", () => {
    expect(refusal(`"${"a".repeat(10_000)}"`)).toContain("the limit is 10000");
  });

  const list = Array.from({ length: 20_000 }, (_, at) => at);
  const large = { list, map: { ...list }, text: "a".repeat(100_000) };

  it.each([
    "list.all(a, list.all(b, a >= 0))",
    "list.all(a, a in list)",
    "list.all(a, sum(list) > 0)",
    "list.all(a, size(map) > 0)",
    "list.all(a, map.exists(key, true))",
    "list.all(a, [list] == [list])",
    "list.map(a, list)",
    "list.all(a, !text.matches('b$'))",
  ])("gives up on %s, whose work grows with the square of the data", (source) => {
    expect(unknownOf(source, large).reason).toContain("more than 1000000 steps");
  });

  it("gives up on a value that cel.bind doubles again and again", () => {
    const source = `${"cel.bind(x, [x, x], ".repeat(23)}x == x${")".repeat(23)}`;
    expect(unknownOf(source, { x: 1 }).reason).toContain("more than 1000000 steps");
  });

  it("finishes work that grows in step with the data", () => {
    expect(evaluate("list.all(i, a, a in map && map[a] == list[i] && i < size(list))", large)).toBe(true);
  });

  it.each(["text.replace('a', text)", "text.split('').join(text)"])("builds no huge text in %s", (source) => {
    expect(unknownOf(source, large).reason).toContain("more than 10000000 characters");
  });

  it("matches a pattern that would make a backtracking engine hang", () => {
    expect(evaluate("(text + '!').matches('^(a+)+$')", large)).toBe(false);
  });

  it("makes a bad pattern in the data unknown", () => {
    expect(unknownOf("'a'.matches(pattern)", { pattern: "(" }).reason).toContain("missing closing )");
  });
});

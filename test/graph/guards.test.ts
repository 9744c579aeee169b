import { describe, expect, it } from "vitest";
import { compileExpression } from "../../src/graph/cel/expression.js";
import { order, SHOP_TOOLS, shopSession } from "./shop.js";
import { graphOf, rulesIn, Session } from "./support.js";

const guarded = (condition: string, more = "") =>
  `rules:\n  - { name: g, guard: [cancel, get_order], condition: ${JSON.stringify(condition)}, action: deny "No." }\n${more}`;
const pending = (yaml: string) => shopSession(yaml).observe("get_order", {}, order("O1", "ann", "pending"));
const CANCEL = ["cancel", { order_id: "O1" }] as const;

describe("a shop's policy on exchanges", () => {
  const variant = (price: number, available = true) => ({ price, available });
  const session = shopSession()
    .observe("get_order", {}, order("O1", "ann", "delivered"))
    .observe("get_order", {}, order("O2", "ann", "pending"))
    .observe(
      "get_user",
      { user_id: "ann" },
      { payment_methods: { gift: { source: "gift_card", balance: 0.2 }, visa: { source: "card" } } },
    )
    .observe(
      "get_products",
      {},
      {
        products: [
          { product_id: "shirt", variants: { blue: variant(10.3), red: variant(10.31), sold: variant(1, false) } },
          { product_id: "shoe", variants: { boot: variant(1) } },
        ],
      },
    );
  const call = { order_id: "O1", item_ids: ["item-of-O1"], new_item_ids: ["blue"], payment_method_id: "gift" };

  it.each([
    [{}, "allow"],
    [{ new_item_ids: ["red"], payment_method_id: "visa" }, "allow"],
    [{ new_item_ids: ["red"] }, "The gift card does not cover the difference."],
    [{ new_item_ids: ["sold"] }, "Choose an available variant of the same product."],
    [{ new_item_ids: ["boot"] }, "Choose an available variant of the same product."],
    [{ order_id: "O2", payment_method_id: "visa" }, "Not delivered. That item is not in the order."],
  ])("judges %j", (change, outcome) => {
    expect(session.outcome("exchange", { ...call, ...change })).toBe(outcome);
  });

  it("gives an approval's condition the same variables, with their types", () => {
    const verdict = session.check("exchange", call);
    const source = 'order.status + grounded.new_item_ids[0].id + user.id + args.order_id + facts.order["O2"].status';
    const expression = compileExpression(source, session.graph.callScope("exchange"));
    expect(verdict.kind === "allow" && expression.evaluate(verdict.variables())).toBe("deliveredblueannO1pending");
    expect(() => compileExpression("order.statsu", session.graph.callScope("exchange"))).toThrow("no field");
  });
});

describe("a guard", () => {
  it("denies with its text, and shows what it saw", () => {
    expect(pending(guarded('order.status == "pending" && args.order_id != ""')).check(...CANCEL)).toMatchObject({
      code: "DENIED",
      reason: "No.",
      evidence: [
        { type: "grounding" },
        {
          type: "rule",
          name: "g",
          result: "fired",
          values: { "order.status": "pending", "args.order_id": "O1" },
          sources: ["tool:get_order", "model"],
        },
      ],
    });
  });

  it("stands before each of its tools, and no other", () => {
    const session = pending(guarded("true"));
    expect(["cancel", "get_order", "track"].map((tool) => session.outcome(tool, { order_id: "O1" }))).toEqual([
      "No.",
      "No.",
      "allow",
    ]);
  });

  it.each(['order.note == "x"', 'order.note != "x"'])("denies when %s is unknown, and names the field", (condition) => {
    const verdict = pending(guarded(condition)).check(...CANCEL);
    expect(verdict).toMatchObject({ code: "DENIED", reason: expect.stringContaining("order.note is missing") });
    expect(rulesIn(verdict.evidence, "unknown")).toEqual(["g"]);
  });

  it("sees the entity that grounded the call, not the last one seen", () => {
    const session = pending(guarded('order.status != "pending"')).observe(
      "get_order",
      {},
      order("O2", "ann", "shipped"),
    );
    expect(session.outcome(...CANCEL)).toBe("allow");
  });

  it("sees the user's consent and the user's facts as one", () => {
    const session = pending(guarded('!("refunds" in user.consent) || user.tier != "gold" || user.id != "ann"'));
    session.observe("get_user", { user_id: "ann" }, { tier: "gold" });
    expect(session.outcome(...CANCEL)).toBe("No.");
    session.context.user = { id: "ann", consent: ["refunds"] };
    expect(session.outcome(...CANCEL)).toBe("allow");
  });

  it("has the user refreshed when it reads their facts", () => {
    const session = pending(
      guarded('user.tier == "frozen"', "refresh: { user: { tool: get_user, args: { user_id: id } } }"),
    );
    session.observe("get_user", { user_id: "ann" }, { tier: "gold" }).service = () => ({ tier: "frozen" });
    expect(session.outcome(...CANCEL)).toBe("No.");
  });

  it("sees the input and the time", () => {
    const session = pending(guarded('input.message != "Hello" || now > timestamp("2025-01-16") || hour_of_day != 12'));
    expect(session.outcome(...CANCEL)).toBe("allow");
    session.context.now += 86_400_000;
    expect(session.outcome(...CANCEL)).toBe("No.");
  });

  it("has its lists looked up", () => {
    const session = pending(guarded("user.id in lists.frozen || order.id in lists.frozen", "lists: { frozen: [] }"));
    expect(session.outcome(...CANCEL)).toBe("allow");
    session.listed = ["O1"];
    expect(session.outcome(...CANCEL)).toBe("No.");
  });

  it("reads scores, and denies while one is in doubt", () => {
    const graph = graphOf(guarded("risk > 5", "  - { name: r, condition: input.risky, action: risk += 10 }"), {
      tools: SHOP_TOOLS,
    });
    const outcomes = [false, true, null].map((risky) =>
      new Session(graph, "ann", { risky }).observe("get_order", {}, order("O1", "ann", "pending")).outcome(...CANCEL),
    );
    expect(outcomes).toEqual(["allow", "No.", expect.stringContaining("input.risky is missing")]);
  });
});

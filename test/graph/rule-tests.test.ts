import { describe, expect, it } from "vitest";
import { runRuleTests } from "../../src/graph/rules/rule-tests.js";
import { REFRESH, SHOP_TOOLS } from "./shop.js";
import { graphOf, sourceOf } from "./support.js";

const SUBGRAPH = `
time: input.at
entities: { device: input.device_id }
features: { device.orders: { count: true, window: 3h } }
lists: { blocked: [D666] }
rules:
  - { name: busy, condition: device.orders > 5, action: risk += 30 }
  - { name: night, condition: hour_of_day < 6, action: late = true }
  - { name: blocked, condition: device.id in lists.blocked, action: decision = "decline" }
  - { name: pending_only, guard: cancel, condition: order.status != "pending", action: deny "Not pending." }
decide: [{ when: risk >= 30, decision: review }, { decision: approve }]${REFRESH}`;

const D1 = "input: { device_id: D1 }";
const cancel = (status: string) =>
  `user: { id: 7 }, facts: [{ entity: order, id: 1, owner: 7, attributes: { status: ${status} } }], call: { tool: cancel, args: { order_id: "1" } }`;

function run(test: string) {
  const given = [`${SUBGRAPH}\ntests: [{ name: case, ${test} }]`, { tools: SHOP_TOOLS }] as const;
  const { tests, lists } = sourceOf(...given);
  return runRuleTests(graphOf(...given), "main", tests, lists);
}

describe("a rule test", () => {
  it.each([
    `${D1}, expect: { decision: approve, scores: { risk: 0 }, conclusions: { late: null }, fired: [], unknown: [] }`,
    `${D1}, features: { device.orders: 6 }, expect: { decision: review, scores: { risk: 30 }, fired: [busy], not_fired: [night] }`,
    `${D1}, time: "2025-01-01T03:00:00Z", expect: { conclusions: { late: true } }`,
    `${D1}, lists: { blocked: [D1] }, expect: { decision: decline }`,
    "input: { device_id: D666 }, expect: { decision: decline }",
    "expect: { decision: review, unknown: [busy, blocked] }",
    `${cancel("pending")}, expect: { call: allow }`,
    `${cancel("shipped")}, expect: { call: deny, reason: Not pending, fired: [pending_only] }`,
  ])("passes: %s", (test) => {
    expect(run(test)).toEqual([{ name: "case", passed: true, message: "", path: ["subgraphs", "main", "tests", 0] }]);
  });

  it.each([
    [`${D1}, expect: { decision: decline }`, 'Expected decision to be "decline", but it is "approve".'],
    [`${D1}, expect: { scores: { risk: 30 } }`, "Expected risk to be 30, but it is 0."],
    [`${D1}, expect: { fired: [busy] }`, "Expected busy under fired, but it did not fire."],
    ["expect: { not_fired: [busy] }", "but it was unknown"],
    [`${D1}, features: { device.orders: 6 }, expect: { fired: [] }`, "but got busy"],
    [`${D1}, expect: { not_fired: [bussy] }`, 'Did you mean "busy"?'],
    [`${D1}, features: { device.order: 6 }, expect: { decision: approve }`, "device.order is not declared"],
    ["input: { at: never }, expect: { decision: review }", "must be a time"],
    [`${cancel("shipped")}, expect: { call: allow }`, "denied: Not pending."],
    [`${cancel("shipped")}, expect: { reason: Other }`, "it is: Not pending."],
    [`${cancel("pending")}, expect: { call: deny }`, "it was allowed"],
    ["call: { tool: cancle }, expect: { call: deny }", 'no tool named "cancle"'],
    ["expect: { call: deny }", "has no `call`"],
  ])("fails, and says why: %s", (test, words) => {
    expect(run(test)).toMatchObject([{ passed: false, message: expect.stringContaining(words) }]);
  });

  it("is left to the agents that offer its tool", () => {
    expect(run("call: { tool: wipe }, expect: { call: allow }")).toEqual([]);
  });
});

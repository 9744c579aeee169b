import { expect, it } from "vitest";
import { reply } from "../../support/mock-service.js";
import { finalAnswer } from "../../support/runtime.js";
import { AMOUNT, ANN, LEAD, ORDER, desk as openDesk } from "./support.js";

const WITHIN = "order.refunded + args.amount > 100";

/** No type has a `refresh`. */
async function shop({ condition = WITHIN, refund = {}, query = {}, rules = [] } = {}) {
  const state = { refunded: 0, isDown: false };
  const attributes = { refunded: "result.refunded" };
  const desk = await openDesk({
    service({ path, body }) {
      if (path === "/refund") state.refunded += body.amount;
      return state.isDown ? reply(404) : { order_id: body.order_id, refunded: state.refunded };
    },
    tools: {
      get_order: {
        facts: [
          { entity: "order", id: "result.order_id", attributes },
          { entity: "user", id: '"ann"', attributes },
        ],
        ...query,
      },
      refund: { parameters: { order_id: ORDER, amount: AMOUNT }, ...refund },
    },
    agent: { subgraphs: ["pay"] },
    project: {
      subgraphs: {
        pay: { rules: [{ name: "within", guard: "refund", condition, action: 'deny "Too much."' }, ...rules] },
      },
    },
  });
  return { desk, state };
}

it.each([
  ["by name", {}],
  ["under grounded", { condition: "grounded.order_id.refunded + args.amount > 100" }],
  [
    "under facts",
    {
      condition: "facts.order[args.order_id].refunded + args.amount > 100",
      refund: { parameters: { order_id: { type: "string" }, amount: AMOUNT } },
    },
  ],
  [
    "through a score",
    {
      condition: "risk_score > 0",
      rules: [{ name: "paid", condition: "order.refunded > 0", action: "risk_score += 1" }],
    },
  ],
  [
    "in a cap",
    { condition: "false", refund: { caps: [{ sum: "args.amount", max: "100 - order.refunded", by: "args.amount" }] } },
  ],
])("asks the query again after a write, for an order that is read %s", async (_, setup) => {
  const { desk, state } = await shop(setup);
  const { run_id } = await desk.say("get_order, 60, 70", ANN);
  expect([state.refunded, desk.callsTo("get_order").length]).toEqual([60, 2]);
  expect((await desk.runtime.audit.explain(run_id)).replay).toEqual({ result: "same" });
});

it("asks nothing again that no guard reads", async () => {
  const { desk } = await shop({ condition: "args.amount > 100" });
  await desk.say("get_order, 60, 70", ANN);
  expect(desk.callsTo("get_order")).toHaveLength(1);
});

it("asks again in a later run, and denies if that fails", async () => {
  const { desk, state } = await shop();
  const more = { ...ANN, sessionId: (await desk.say("get_order", ANN)).session_id };
  state.refunded = 90;
  expect(await desk.outcomeOf("20", more)).toBe("DENIED");
  Object.assign(state, { refunded: 0, isDown: true });
  expect([await desk.outcomeOf("20", more), desk.callsTo("refund")]).toEqual(["DENIED", []]);
});

it("asks again for what came from the cache", async () => {
  const { desk, state } = await shop({ query: { cache_ttl_ms: 600_000 } });
  await desk.say("get_order", ANN);
  state.refunded = 90;
  expect(await desk.outcomeOf("get_order, 20", ANN)).toBe("DENIED");
});

it("asks again after a wait for approval", async () => {
  const { desk, state } = await shop({ refund: { approval: true } });
  const { approvals, run_id } = await desk.say("get_order, 20", ANN);
  state.refunded = 90;
  await desk.runtime.operator.approve(approvals[0].id, { approved: true, ...LEAD });
  expect((await finalAnswer(desk.runtime, run_id)).actions).toMatchObject([{ status: "refused" }]);
});

it.each([
  ["one order", WITHIN, () => "ORD1"],
  ["one user", "user.refunded + args.amount > 100", (n: number) => `ORD${n}`],
])("asks again when sessions race on %s", async (_, condition, orderOf) => {
  const { desk } = await shop({ condition });
  await Promise.all([0, 1, 2, 3, 4, 5].map((n) => desk.say(`get_order ${orderOf(n)}, ${60 + n} ${orderOf(n)}`, ANN)));
  expect(desk.callsTo("refund")).toHaveLength(1);
});

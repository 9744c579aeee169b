import { describe, expect, it } from "vitest";
import { destinationOf } from "../../../src/loop/writes/destination.js";
import { reply } from "../../support/mock-service.js";
import { eventually, finalAnswer, journalOf, withStore } from "../../support/runtime.js";
import { AMOUNT, ANN, FIND, keyOf, LEAD, desk as openDesk } from "./support.js";

const yes = { approved: true, ...LEAD };
type Desk = Awaited<ReturnType<typeof openDesk>>;

/** Resolves once a server has followed the write up, from start to end, since this was called. */
async function followedUp(desk: Desk) {
  const checks = () => withStore(desk.runtime.dir, (db) => db.prepare("SELECT checks FROM writes").pluck().get());
  const before = Number(checks());
  await eventually(() => expect(Number(checks())).toBeGreaterThan(before));
}

describe("a destination", () => {
  const of = (http: object, token = "t1") =>
    destinationOf({ name: "refund", http: { url: "https://pay.example/v1/refunds", ...http } }, [
      { name: "PAY_TOKEN", value: token },
    ]);

  it.each([
    ["a header", (secret) => ({ headers: { Authorization: `Bearer ${secret}`, "X-API-Key": secret } })],
    ["the URL's password", (secret) => ({ url: `https://shop:${secret}@pay.example/v1/refunds` })],
    ["the query", (secret) => ({ url: `https://pay.example/v1/refunds?api_key=${secret}&v=2` })],
  ])("stays when a secret in %s changes", (_, http) => expect(of(http("one"))).toBe(of(http("two"))));

  it("stays when a secret variable in its path changes", () =>
    expect(of({ url: "https://pay.example/bot-s1/refund" }, "s1")).toBe(
      of({ url: "https://pay.example/bot-s2/refund" }, "s2"),
    ));

  it.each([
    { url: "https://other.example/v1/refunds" },
    { url: "https://pay.example/v2/refunds" },
    { url: "https://pay.example/v1/refunds?account=2" },
    { headers: { "Stripe-Account": "acct_2" } },
    { headers: { "Request-Key": "{idempotency_key}" } },
    { body: "form" },
  ])("moves with %j", (http) => expect(of(http)).not.toBe(of({})));
});

describe("an unknown write", () => {
  async function leftUnknown() {
    const state = { isUp: false };
    const desk = await openDesk({
      service: ({ path }) =>
        path === "/find" ? { applied: false } : state.isUp ? {} : reply(503, {}, { "retry-after": "3" }),
      tools: {
        refund: {
          idempotent: true,
          timeout_ms: 1000,
          reconcile: { tool: "find", wait: "1s" },
          caps: [{ sum: "args.amount", max: 15 }],
        },
        find: FIND,
      },
      agent: { deadline_ms: 4000 },
    });
    expect((await desk.say("10")).unknown_writes).toHaveLength(1);
    return { desk, state };
  }

  it("is neither sent nor looked up once its tool has moved, and keeps its hold and its cap under a new name", async () => {
    const { desk } = await leftUnknown();
    await desk.deploy("refund", { name: "repay", http: { url: `${desk.service.url}/v2` } });
    const before = desk.service.calls.length;
    await followedUp(desk);
    expect(await desk.outcomeOf("repay 10")).toBe("EARLIER_UNKNOWN");
    expect(await desk.outcomeOf("repay 6")).toBe("CAP_EXCEEDED");
    expect(desk.service.calls).toHaveLength(before);
    expect(await desk.runtime.operator.inbox()).toMatchObject([{ kind: "unknown_write" }]);
  });

  it("is sent again to the same place, under a new name and with a new secret", async () => {
    const { desk, state } = await leftUnknown();
    await desk.deploy("refund", {
      name: "repay",
      http: { url: `${desk.service.url}/refund`, headers: { authorization: "new" } },
    });
    state.isUp = true;
    expect(await desk.settled()).toMatchObject({ applied: true });
    expect(desk.callsTo("refund").at(-1).headers.authorization).toBe("new");
    expect(new Set(desk.callsTo("refund").map(keyOf)).size).toBe(1);
  });

  it("is not sent again while writes are stopped", async () => {
    const { desk } = await leftUnknown();
    await desk.runtime.operator.switchWrites({ enabled: false, ...LEAD });
    await desk.restart();
    const before = desk.callsTo("refund").length;
    await followedUp(desk);
    expect(desk.callsTo("refund")).toHaveLength(before);
  });

  it("is not given to a function whose code has changed, whose look-up may then say yes and not no", async () => {
    let [applied, calls] = [false, 0];
    const desk = await openDesk({
      service: () => ({ applied }),
      tools: {
        refund: {
          http: undefined,
          run: () => Promise.reject(new Error("Lost.")),
          timeout_ms: 1000,
          reconcile: { tool: "find", wait: "4s" },
        },
        find: FIND,
      },
    });
    await desk.say("10");
    await desk.deploy("refund", { run: () => ++calls, idempotent: true });
    for (let round = 0; round < 3; round++) await followedUp(desk);
    applied = true;
    expect([await desk.settled(), calls]).toMatchObject([{ applied: true }, 0]);
  });
});

describe("an approved call", () => {
  const guard = (condition: string) => ({
    subgraphs: { pay: { rules: [{ name: "frozen", guard: "refund", condition, action: 'deny "Frozen."' }] } },
  });

  async function afterDeploy(change: (url: string) => object, rest?: object, before = guard("false")) {
    const desk = await openDesk({
      tools: { refund: { approval: true } },
      agent: { subgraphs: ["pay"] },
      project: before,
    });
    const { approvals, run_id } = await desk.say("10", ANN);
    await desk.deploy("refund", change(desk.service.url), rest);
    await desk.runtime.operator.approve(approvals[0].id, yes);
    await finalAnswer(desk.runtime, run_id);
    expect((await desk.runtime.audit.explain(run_id)).replay).toEqual({ result: "same" });
    return { desk, run_id, result: desk.lastResults()[0] };
  }

  it.each([
    ["DENIED", "a guard that went live meanwhile", {}, guard('args.order_id == "ORD1"')],
    ["CAP_EXCEEDED", "a new cap", { caps: [{ sum: "args.amount", max: 5 }] }],
    [
      "TOOL_CHANGED",
      "a new required argument",
      { parameters: { order_id: { type: "string" }, amount: AMOUNT, currency: { type: "string", required: true } } },
    ],
    [
      "TOOL_CHANGED",
      "an open schema that no longer has its amount",
      { parameters: undefined, schema: { properties: { order_id: {}, cents: {} } } },
    ],
  ])("is refused as %s by %s", async (code, _, change, rest) => {
    const { desk, result } = await afterDeploy(() => change, rest);
    expect([result.data.code, desk.service.calls]).toEqual([code, []]);
  });

  it("goes to its tool's new place, is read by the new outcome, and has both plans in its receipt", async () => {
    const { desk, run_id, result } = await afterDeploy((url) => ({
      http: { url: `${url}/v2` },
      outcome: { pending: "result.ok" },
    }));
    expect([result.status, desk.callsTo("v2").length]).toEqual(["pending", 1]);
    expect(Object.keys((await desk.runtime.audit.receipt(run_id)).plans)).toHaveLength(2);
  });

  it("waits while writes are stopped, across a restart and further messages, and is then made once", async () => {
    const desk = await openDesk({ tools: { refund: { approval: true } } });
    const { approvals, run_id, session_id: sessionId } = await desk.say("10, coupon");
    await desk.runtime.operator.switchWrites({ enabled: false, ...LEAD });
    await desk.runtime.operator.approve(approvals[0].id, yes);
    await eventually(async () =>
      expect(await desk.runtime.getRun(run_id)).toMatchObject({ status: "waiting", approvals: [] }),
    );
    await desk.restart();
    await desk.say("get_order", { sessionId });
    expect(journalOf(desk.runtime.dir).filter(({ type }) => type === "write_held")).toHaveLength(1);

    await desk.runtime.operator.switchWrites({ enabled: true, ...LEAD });

    expect((await finalAnswer(desk.runtime, run_id)).actions).toMatchObject([
      { status: "applied" },
      { status: "applied" },
    ]);
    expect(desk.service.calls.map(({ path }) => path)).toEqual(["/get_order", "/refund", "/coupon"]);
    expect((await desk.runtime.audit.explain(run_id)).replay).toEqual({ result: "same" });
  });
});

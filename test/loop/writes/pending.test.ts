import { describe, expect, it } from "vitest";
import { createClient } from "../../../src/client.js";
import { HANG, reply } from "../../support/mock-service.js";
import { eventually } from "../../support/runtime.js";
import { AMOUNT, ANN, FIND, keyOf, LEAD, ORDER, desk as openDesk } from "./support.js";

const caps = [{ sum: "args.amount", max: 100 }];
const accepted = () => reply(202, { id: "r1" });

describe("a pending write", () => {
  it("holds its cap, and its order against every tool, until it is settled", async () => {
    const desk = await openDesk({
      service: ({ path, body }) => (path === "/refund" && body.amount === 60 ? accepted() : body),
      tools: {
        get_order: { facts: [{ entity: "order", id: "result.order_id" }] },
        refund: { caps, parameters: { order_id: ORDER, amount: AMOUNT } },
        coupon: { parameters: { order_id: ORDER } },
      },
    });
    const { actions } = await desk.say("get_order, 60");
    expect(actions).toMatchObject([{ status: "pending", ref: "r1" }]);
    expect(desk.lastResults()[1]).toMatchObject({ status: "pending", data: { result: { id: "r1" } } });
    expect(await desk.outcomeOf("get_order, 1")).toBe("EARLIER_PENDING");
    expect(await desk.outcomeOf("get_order, coupon")).toBe("EARLIER_PENDING");
    expect(await desk.outcomeOf("get_order ORD2, 50 ORD2")).toBe("CAP_EXCEEDED");
    expect(await desk.runtime.operator.inbox()).toEqual([]);

    await desk.runtime.settle({ tool: "refund", ref: "r1", status: "failed" });
    expect(await desk.outcomeOf("get_order, 100")).toBe("success");
  });

  it("is settled over HTTP once, which tells its session and the webhook", async () => {
    const sources = {
      shop: { key: "the-key-of-the-shop-in-this-test" },
      other: { key: "the-key-of-another-source-here", agents: [] },
    };
    const desk = await openDesk({ service: accepted, project: { sources } });
    const url = await desk.runtime.serve({ port: 0 });
    const [shop, other] = Object.values(sources).map(({ key }) => createClient({ url, key }));
    const { session_id, actions } = await desk.say("10");
    const report = { tool: "refund", ref: "r1", status: "applied" } as const;

    await expect(other.settle(report)).rejects.toMatchObject({ code: "NOT_FOUND" });
    await expect(shop.settle({ ...report, tool: "refunds", ref: "r2" })).rejects.toMatchObject({
      problem: { hint: /refund/ },
    });
    const answers = await Promise.all([shop.settle(report), shop.settle(report)]);

    expect(answers.map(({ result }) => result).sort()).toEqual(["settled", "unchanged"]);
    const told = { id: actions[0].id, session_id, tool: "refund", ref: "r1" };
    await eventually(() =>
      expect(desk.heard("write.settled")).toMatchObject([{ ...told, status: "applied", by: "source:shop" }]),
    );
    expect(desk.heard("write.pending")).toMatchObject([told]);
    expect((await desk.runtime.operator.session(session_id)).context.history.at(-1).text).toMatch(
      /refund .*did take effect/,
    );
  });

  it.each([
    ["its reference", () => "r1"],
    ["its key", keyOf],
  ])("takes a report by %s that came before the service's answer", async (_, refOf) => {
    let early: unknown;
    const desk = await openDesk({
      async service(call) {
        early = await desk.runtime.settle({ tool: "refund", ref: refOf(call), status: "applied" });
        return accepted();
      },
    });
    await desk.say("10");
    expect(early).toEqual({ result: "kept" });
    expect(await desk.settled()).toMatchObject({ state: "applied" });
  });

  it("is not failed by a look-up that finds nothing, and is by one that says so", async () => {
    const found = [{ applied: false }, { applied: false, failed: true }];
    const desk = await openDesk({
      service: ({ path }) => (path === "/find" ? found.shift() : accepted()),
      tools: {
        refund: { reconcile: { tool: "find", args: { id: "ref" }, failed: "has(result.failed)" } },
        find: { kind: "query", parameters: { id: { type: "string" } } },
      },
    });
    await desk.say("10");
    expect(await desk.settled()).toMatchObject({ state: "failed", by: "its reconcile tool" });
    expect(desk.callsTo("find").map(({ body }) => body)).toEqual([{ id: "r1" }, { id: "r1" }]);
  });

  it("reaches the inbox when it takes too long, where a person settles it", async () => {
    const desk = await openDesk({ service: accepted, tools: { refund: { pending_ttl: "1s" } } });
    const { operator } = desk.runtime;
    const { id } = (await desk.say("10")).actions[0];
    expect(await operator.openWrites()).toMatchObject([{ id, status: "pending", ref: "r1" }]);
    await eventually(() => expect(desk.heard("write.overdue")).toMatchObject([{ id }]));
    expect(await operator.inbox()).toMatchObject([{ id, kind: "pending_write" }]);

    await operator.resolveWrite(id, { applied: true, ...LEAD });

    await expect(operator.resolveWrite(id, { applied: false, ...LEAD })).rejects.toMatchObject({ code: "CONFLICT" });
    expect([await operator.inbox(), await operator.openWrites()]).toEqual([[], []]);
  });

  it("may be what an unknown write turns out to be", async () => {
    const found = [{}, { state: "queued", id: "r1" }];
    const desk = await openDesk({
      service: ({ path }) => (path === "/find" ? found.shift() : reply(500)),
      tools: {
        refund: {
          timeout_ms: 1000,
          reconcile: { tool: "find", pending: 'result.state == "queued"', ref: "result.id" },
        },
        find: FIND,
      },
    });
    await desk.say("10");
    await eventually(() => expect(desk.heard("write.pending")).toMatchObject([{ ref: "r1" }]));
    expect(await desk.runtime.operator.inbox()).toEqual([]);
    expect(await desk.runtime.settle({ tool: "refund", ref: "r1", status: "applied" })).toMatchObject({
      result: "settled",
    });
  });
});

it("settles an unknown write by its key", async () => {
  const desk = await openDesk({ service: () => HANG, tools: { refund: { timeout_ms: 1000 } } });
  await desk.say("10");
  await desk.runtime.settle({ tool: "refund", ref: keyOf(desk.service.calls[0]), status: "applied" });
  expect(await desk.runtime.operator.inbox()).toEqual([]);
});

it("reverses an applied write for good, and lets it be made again under a new key", async () => {
  const desk = await openDesk({
    service: () => ({ id: `r${desk.service.calls.length}` }),
    tools: { refund: { caps } },
  });
  await desk.say("100", ANN);
  const report = (status: "applied" | "failed") => desk.runtime.settle({ tool: "refund", ref: "r1", status });

  expect(await report("failed")).toMatchObject({ result: "settled", status: "reversed" });
  expect([await report("failed"), await report("applied")]).toMatchObject(Array(2).fill({ result: "unchanged" }));

  expect([await desk.outcomeOf("100", ANN), await desk.outcomeOf("1", ANN)]).toEqual(["success", "CAP_EXCEEDED"]);
  expect(new Set(desk.service.calls.map(keyOf)).size).toBe(2);
  await eventually(() => expect(desk.heard("write.settled")).toMatchObject([{ status: "reversed" }]));
});

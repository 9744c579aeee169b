import { describe, expect, it } from "vitest";
import { RESET, reply } from "../../support/mock-service.js";
import { AMOUNT, ANN, FIND, keyOf, LEAD, ORDER, desk as openDesk } from "./support.js";

const OUTCOME = {
  applied: 'result.status == "succeeded"',
  pending: 'result.status == "pending"',
  failed: 'result.status == "failed"',
};

/** Gives the answers in turn, and then the last again. */
function inTurn(...answers: unknown[]) {
  let count = 0;
  return () => answers[Math.min(count++, answers.length - 1)];
}

describe("a repeat is known", () => {
  it("in whatever order the model asks again", async () => {
    const desk = await openDesk({ service: inTurn({}, reply(429), {}) });
    for (const message of ["10 A, 10 B", "10 B, 10 A"]) await desk.say(message, ANN);
    expect(desk.service.calls.map(({ body }) => body.order_id)).toEqual(["A", "B", "B"]);
  });

  it("when the first was made before the user was known", async () => {
    const desk = await openDesk({
      service: ({ body }) => body,
      tools: {
        get_order: { facts: [{ entity: "order", id: "result.order_id" }] },
        refund: { parameters: { order_id: ORDER, amount: AMOUNT } },
      },
    });
    await desk.say("get_order, 10");
    expect(await desk.outcomeOf("get_order, 10", ANN)).toBe("ALREADY_DONE");
  });

  it("and is not the write of another tool that has since been removed", async () => {
    const desk = await openDesk({ tools: { flag: { kind: "write", parameters: { order_id: { type: "string" } } } } });
    await desk.say("flag", ANN);
    const tools = desk.project.tools.filter(({ name }) => name !== "flag");
    const support = { ...desk.project.agents.support, tools: tools.map(({ name }) => name) };
    await desk.restart({ ...desk.project, tools, agents: { support } });
    expect(await desk.outcomeOf("coupon", ANN)).toBe("success");
  });
});

it("keeps a cap's total through a rename that also adds a parameter", async () => {
  const desk = await openDesk({ tools: { refund: { caps: [{ sum: "args.amount", max: 50, by: "args.order_id" }] } } });
  await desk.say("50");
  const parameters = { order_id: { type: "string" }, amount: AMOUNT, note: { type: "string" } };
  await desk.deploy("refund", { name: "repay", parameters });
  expect(await desk.outcomeOf("repay 49")).toBe("CAP_EXCEEDED");
});

describe("a write keeps its key", () => {
  it.each([401, 403, 429])("after a %i, which says nothing of the write", async (status) => {
    const desk = await openDesk({ service: inTurn(reply(status), {}) });
    for (const message of ["10", "10"]) await desk.say(message, ANN);
    expect(desk.service.calls).toHaveLength(2);
    expect(new Set(desk.service.calls.map(keyOf)).size).toBe(1);
  });

  it("after a person's no to a pending one, which the service can overrule", async () => {
    const desk = await openDesk({ service: () => reply(202, { id: "r1" }) });
    const { actions } = await desk.say("10", ANN);
    await desk.runtime.operator.resolveWrite(actions[0].id, { applied: false, ...LEAD });
    expect(await desk.runtime.settle({ tool: "refund", ref: "r1", status: "applied" })).toMatchObject({
      result: "settled",
    });
    expect(await desk.outcomeOf("10", ANN)).toBe("ALREADY_DONE");
  });
});

describe("the service's name for a write", () => {
  it("is kept from an answer that is unclear", async () => {
    const desk = await openDesk({
      service: () => ({ id: "r1", status: "requires_action" }),
      tools: { refund: { outcome: OUTCOME } },
    });
    expect(await desk.outcomeOf("10", ANN)).toBe("OUTCOME_UNKNOWN");
    expect(await desk.runtime.settle({ tool: "refund", ref: "r1", status: "applied" })).toMatchObject({
      result: "settled",
    });
  });

  const finding = (status: string, first: unknown) =>
    openDesk({
      service: ({ path }) => (path === "/find" ? { found: true, id: "r1", status } : first),
      tools: {
        find: FIND,
        refund: { timeout_ms: 200, outcome: OUTCOME, reconcile: { tool: "find", applied: "result.found" } },
      },
    });

  it("is taken from the record that a look-up finds", async () => {
    const desk = await finding("succeeded", RESET);
    expect((await desk.say("10", ANN)).actions).toMatchObject([{ status: "applied", ref: "r1" }]);
  });

  it("lets that record's own status outweigh a bare yes", async () => {
    const desk = await finding("failed", { id: "r1", status: "pending" });
    await desk.say("10", ANN);
    expect(await desk.settled()).toMatchObject({ applied: false });
  });
});

it("reads the rest by default when only a failure is declared", async () => {
  const desk = await openDesk({ tools: { refund: { outcome: { failed: "status == 409" } } } });
  expect(await desk.outcomeOf("10")).toBe("success");
});

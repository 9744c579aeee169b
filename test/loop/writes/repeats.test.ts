import { expect, it } from "vitest";
import { reply } from "../../support/mock-service.js";
import { finalAnswer } from "../../support/runtime.js";
import { AMOUNT, ANN, LEAD, ORDER, desk as openDesk } from "./support.js";

const yes = { approved: true, ...LEAD };

it("refuses a user's repeat in any session, after a restart, and not another user's", async () => {
  const desk = await openDesk();
  await desk.say("10", ANN);
  await desk.restart();
  expect(await desk.outcomeOf("10", ANN)).toBe("ALREADY_DONE");
  expect(await desk.outcomeOf("10", { user: { id: "bob" } })).toBe("success");
});

it("goes by the entity when there is no user, and else by the session", async () => {
  const desk = await openDesk({
    service: ({ body }) => body,
    tools: {
      get_order: { facts: [{ entity: "order", id: "result.order_id" }] },
      refund: { parameters: { order_id: ORDER, amount: AMOUNT } },
    },
  });
  const { session_id: sessionId } = await desk.say("get_order, 10, coupon");
  expect(await desk.outcomeOf("get_order, 10")).toBe("ALREADY_DONE");
  expect(await desk.outcomeOf("coupon", { sessionId })).toBe("ALREADY_DONE");
  expect(await desk.outcomeOf("coupon")).toBe("success");
});

it("makes one of eight that arrive together", async () => {
  const desk = await openDesk();
  await Promise.all(Array.from({ length: 8 }, () => desk.say("10", ANN)));
  expect(desk.service.calls).toHaveLength(1);
});

it("lets a setting go back to what it was, since only the last write counts", async () => {
  const desk = await openDesk();
  for (const message of ["10", "20", "10"]) expect(await desk.outcomeOf(message, ANN)).toBe("success");
});

it("makes only what is left of a message with several writes, however often it is tried again", async () => {
  const desk = await openDesk();
  for (const message of ["1, 2", "1, 2, 3", "1, 2, 3"]) await desk.say(message, ANN);
  expect(desk.service.calls.map(({ body }) => body.amount)).toEqual([1, 2, 3]);
});

it("counts a write that was settled later", async () => {
  const desk = await openDesk({ service: () => reply(202, { id: "r1" }) });
  await desk.say("10", ANN);
  await desk.runtime.settle({ tool: "refund", ref: "r1", status: "applied" });
  expect(await desk.outcomeOf("10", ANN)).toBe("ALREADY_DONE");
});

it("lets a repeatable tool repeat, under new keys", async () => {
  const desk = await openDesk({ tools: { refund: { repeatable: true } } });
  for (const message of ["10, 10", "10"]) await desk.say(message, ANN);
  expect(new Set(desk.service.calls.map(({ headers }) => headers["idempotency-key"])).size).toBe(3);
});

it("takes an approval for a repeat only if the approver was told that it is one", async () => {
  const desk = await openDesk({ tools: { refund: { approval: true } } });
  const approved = async ({ approvals, run_id }) => {
    await desk.runtime.operator.approve(approvals[0].id, yes);
    return (await finalAnswer(desk.runtime, run_id)).actions[0];
  };
  const [first, twin] = [await desk.say("10", ANN), await desk.say("10", ANN)];
  const { id } = await approved(first);
  expect(await approved(twin)).toMatchObject({ status: "refused" });

  const again = await desk.say("10", ANN);
  expect(await desk.runtime.operator.inbox()).toMatchObject([{ detail: { repeat_of: { id } } }]);
  expect(await approved(again)).toMatchObject({ status: "applied" });
  expect(desk.service.calls).toHaveLength(2);
});

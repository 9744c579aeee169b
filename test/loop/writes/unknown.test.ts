import { describe, expect, it } from "vitest";
import { ToolError } from "../../../src/index.js";
import { RESET, reply } from "../../support/mock-service.js";
import { eventually, testRuntime } from "../../support/runtime.js";
import { FIND, keyOf, LEAD, desk as openDesk } from "./support.js";

const idempotent = { idempotent: true, timeout_ms: 1000 };

describe("an idempotent write", () => {
  it.each([
    ["5xx, 409 and a reset", [reply(502), reply(409), RESET, {}], "success"],
    ["a decline that is the key's own answer", [RESET, reply(402)], "HTTP_ERROR"],
    ["a bare no, which may only mean that the key is known", [RESET, { success: false }], "OUTCOME_UNKNOWN"],
    ["a refusal that says nothing of the first attempt", [RESET, reply(400)], "OUTCOME_UNKNOWN"],
  ])("is sent again with its key and its bytes through %s", async (_, answers, outcome) => {
    const desk = await openDesk({
      service: () => answers[desk.service.calls.length - 1],
      tools: { refund: { idempotent: true } },
    });
    expect(await desk.outcomeOf("10")).toBe(outcome);
    expect(desk.service.calls).toHaveLength(answers.length);
    expect(new Set(desk.service.calls.map((call) => keyOf(call) + call.text)).size).toBe(1);
  });

  it.each(["10", "get_order"])("waits as long as Retry-After asks, as a query does (%s)", async (message) => {
    const times: number[] = [];
    const service = () => (times.push(performance.now()) === 1 ? reply(429, {}, { "retry-after": "1" }) : {});
    const desk = await openDesk({ service, tools: { refund: { idempotent: true } } });
    expect(await desk.outcomeOf(message)).toBe("success");
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  it("has failed if the service took no attempt, and asks for more time than the run has", async () => {
    const desk = await openDesk({
      service: () => reply(429, {}, { "retry-after": "600" }),
      tools: { refund: idempotent },
    });
    expect((await desk.say("10")).actions).toMatchObject([{ status: "failed" }]);
    expect(desk.service.calls).toHaveLength(1);
  });

  it("is sent on after its run, across a restart, and no look-up's no counts meanwhile", async () => {
    let isUp = false;
    const desk = await openDesk({
      service: ({ path }) => (path === "/find" ? { applied: false } : isUp ? { id: "r1" } : reply(503)),
      tools: { refund: { ...idempotent, reconcile: "find" }, find: FIND },
      agent: { deadline_ms: 4000 },
    });
    expect((await desk.say("10")).unknown_writes).toHaveLength(1);
    const asked = desk.callsTo("find").length;
    await eventually(() => expect(desk.callsTo("find").length).toBeGreaterThan(asked));
    await desk.restart();
    isUp = true;
    expect(await desk.settled()).toMatchObject({ state: "applied", by: "sending it again", ref: "r1" });
    expect(new Set(desk.callsTo("refund").map(keyOf)).size).toBe(1);
  });

  it("is not sent again with max_retries: 0", async () => {
    const desk = await openDesk({ service: () => reply(503), tools: { refund: { ...idempotent, max_retries: 0 } } });
    expect([await desk.outcomeOf("10"), desk.service.calls.length]).toEqual(["OUTCOME_UNKNOWN", 1]);
  });
});

it("calls a function again that said to try later, though it is not idempotent", async () => {
  let calls = 0;
  const run = () => (++calls === 1 ? Promise.reject(new ToolError("Busy.", { retryAfterMs: 10 })) : {});
  const desk = await openDesk({ tools: { refund: { http: undefined, run } } });
  expect([await desk.outcomeOf("10"), calls]).toEqual(["success", 2]);
});

describe("a look-up", () => {
  const withReconcile = (write: () => unknown, find: () => unknown, wait?: string) =>
    openDesk({
      service: ({ path }) => (path === "/refund" ? write() : find()),
      tools: { refund: { timeout_ms: 1000, reconcile: { tool: "find", wait } }, find: { ...FIND, timeout_ms: 10_000 } },
    });

  it.each([
    [true, "success"],
    [false, "HTTP_ERROR"],
  ])("settles within the run a write that the service ended with a 500, when it says %s", async (applied, outcome) => {
    const desk = await withReconcile(
      () => reply(500),
      () => ({ applied }),
    );
    expect(await desk.outcomeOf("10")).toBe(outcome);
    const [write, find] = desk.service.calls;
    expect([find.body.idempotency_key, find.headers["troika-write-key"]]).toEqual([keyOf(write), keyOf(write)]);
  });

  it("is asked again when it cannot tell, each time under a key of its own", async () => {
    const answers = [{}, { applied: true }];
    const desk = await withReconcile(
      () => reply(500),
      () => answers.shift(),
    );
    expect((await desk.say("10")).unknown_writes).toHaveLength(1);
    expect(await desk.settled()).toMatchObject({ applied: true });
    expect(new Set(desk.service.calls.map(keyOf)).size).toBe(3);
  });

  it.each([
    ["a reset", RESET],
    ["a gateway's timeout", reply(504)],
  ])("has its no believed only once the wait has passed, after %s", async (_, cutOff) => {
    const desk = await withReconcile(
      () => cutOff,
      () => ({ applied: false }),
      "4s",
    );
    const began = performance.now();
    expect(await desk.outcomeOf("10")).toBe("OUTCOME_UNKNOWN");
    expect(await desk.settled()).toMatchObject({ applied: false });
    expect(performance.now() - began).toBeGreaterThan(4000);
  });

  it("has no no believed while the service still has the request, whose late answer settles it", async () => {
    const slow = () => eventually(() => expect(desk.callsTo("find").length).toBeGreaterThan(3)).then(() => ({}));
    const desk = await withReconcile(slow, () => ({ applied: false }), "1s");
    expect(await desk.outcomeOf("10")).toBe("OUTCOME_UNKNOWN");
    expect(await desk.settled()).toMatchObject({ applied: true, by: "its late answer" });
  });
});

describe("a write's key", () => {
  it("outlives a no, in any session, and not a definite failure", async () => {
    const answers = [reply(500), reply(500), reply(422), {}];
    const desk = await openDesk({ service: () => answers.shift() });
    for (let round = 0; round < 2; round++) {
      const [{ id, key = id }] = (await desk.say("10")).unknown_writes;
      expect(key).toBe(keyOf(desk.service.calls[0]));
      await desk.runtime.operator.resolveWrite(id, { applied: false, ...LEAD });
    }
    await desk.say("10");
    await desk.say("10");
    const [first, ...later] = desk.service.calls.map(keyOf);
    expect(later.map((key) => key === first)).toEqual([true, true, false]);
  });

  it("derives from the caller's, so that a store which has lost the run sends the same one", async () => {
    const desk = await openDesk();
    await desk.say("10", { idempotencyKey: "k1" });
    const other = await testRuntime(desk.project);
    for (const idempotencyKey of ["k1", "k2"])
      await other.invoke({ agent: "support", input: { message: "get_order, 10" }, idempotencyKey });
    const [first, ...later] = desk.callsTo("refund").map(keyOf);
    expect(later.map((key) => key === first)).toEqual([true, false]);
  });
});

it("books a write after all whose answer comes after a person's no", async () => {
  let answer: (value: object) => void;
  const gate = new Promise((resolve) => {
    answer = resolve;
  });
  const desk = await openDesk({
    service: () => gate,
    tools: { refund: { timeout_ms: 1000, caps: [{ sum: "args.amount", max: 10 }] } },
  });
  const [{ id }] = (await desk.say("10")).unknown_writes;
  await desk.runtime.operator.resolveWrite(id, { applied: false, ...LEAD });
  answer({});
  expect(await desk.settled(2)).toMatchObject({ id, state: "applied" });
  expect(await desk.outcomeOf("5")).toBe("CAP_EXCEEDED");
});

it("does not make a cancelled run's write by sending it again", async () => {
  const desk = await openDesk({
    service: () => reply(503, {}, { "retry-after": "1" }),
    tools: { refund: { ...idempotent, reconcile: "find" }, find: FIND },
  });
  const stream = desk.runtime.stream({ agent: "support", input: { message: "10" } });
  for await (const { type, data } of stream)
    if (type === "step" && data.event === "call_returned") await desk.runtime.cancel(data.run_id);
  const sent = desk.callsTo("refund").length;
  const asked = desk.callsTo("find").length;
  await eventually(() => expect(desk.callsTo("find").length).toBeGreaterThan(asked));
  expect(desk.callsTo("refund")).toHaveLength(sent);
});

import OpenAI from "openai";
import type { ChatCompletionMessageParam as Message } from "openai/resources";
import { describe, expect, it } from "vitest";
import type { Answer } from "../../../src/index.js";
import { mockModel } from "../../support/mock-model.js";
import { mockService } from "../../support/mock-service.js";
import { eventually, journalOf, testRuntime, withStore } from "../../support/runtime.js";
import { chatProject, gate, serve, tokenFor } from "../support.js";

const user = (content: string): Message => ({ role: "user", content });
const assistant = (content: string): Message => ({ role: "assistant", content });
const REFUND = [user("Refund me")];
const UNCOUNTED = { "x-stainless-retry-count": null };
const IN_DOUBT = { status: 409, code: "CONFLICT", message: expect.stringContaining("X-User-Token") };

/** What the network does to one attempt. */
type Fault = (send: (signal?: AbortSignal) => Promise<Response>) => Promise<unknown>;
const neverArrives: Fault = async () => {};
const answerLost: Fault = async (send) => (await send()).text();

interface Asking {
  messages?: Message[];
  headers?: Record<string, string | null>;
  faults?: Fault[];
  stream?: boolean;
  user?: string;
}

/** Two replicas on one store. A first attempt goes to one, and its retries go to the other. */
async function shop() {
  const service = await mockService(() => ({}));
  let held = gate(undefined);
  held.open();
  const model = await mockModel(async ({ messages }) => {
    const last = messages.at(-1);
    if (last?.content === "Refund me") return { calls: [{ tool: "refund", args: {} }] };
    await held.opened;
    return last?.role === "user" ? "Hello." : "Refunded.";
  });
  const refund = { name: "refund", kind: "write", description: "Refund.", parameters: {}, repeatable: true };
  const tools = [{ ...refund, http: { url: service.url } }];
  const first = await serve(chatProject(model, { tools }, { tools: ["refund"] }));
  const second = await (await testRuntime(first.runtime.dir)).serve({ port: 0 });
  const runCount = () => journalOf(first.runtime.dir).filter(({ type }) => type === "run_started").length;
  const attemptCount = () =>
    withStore(first.runtime.dir, (db) => db.prepare("SELECT id FROM request_notes").all().length);

  async function ask({ messages = REFUND, headers, faults = [], stream, user }: Asking = {}): Promise<Answer> {
    let attempts = 0;
    const client = new OpenAI({
      baseURL: `${first.url}/v1`,
      apiKey: "shop-key",
      defaultHeaders: headers,
      async fetch(url, init) {
        const fault = faults[attempts];
        const to = attempts++ === 0 ? url : String(url).replace(first.url, second);
        if (!fault) return fetch(to, init);
        await fault((signal) => fetch(to, { ...init, signal }));
        throw new TypeError("fetch failed");
      },
    });
    const body = { model: "support", messages, user };
    if (!stream) return Reflect.get(await client.chat.completions.create(body), "troika");
    const chunks = [];
    for await (const chunk of await client.chat.completions.create({ ...body, stream })) chunks.push(chunk);
    return Reflect.get(chunks.at(-1) ?? {}, "troika");
  }

  /** Keeps the model from giving its final replies, and gives the way to let it. */
  const hold = () => {
    held = gate(undefined);
    return held.open;
  };

  /** The connection breaks once so many refunds are paid, while the run is still going. */
  const cutOff =
    (refunds = 1, then: () => unknown = () => {}): Fault =>
    async (send) => {
      const cut = new AbortController();
      const sent = send(cut.signal).then((response) => response.text());
      await eventually(() => expect(service.calls.length).toBeGreaterThanOrEqual(refunds));
      cut.abort();
      await sent.catch(() => {});
      // A later request has been answered, so the server has seen the connection close.
      await first.call("GET /v1/models");
      await then();
    };

  return { ask, hold, cutOff, runCount, attemptCount, refunds: service.calls };
}

const asAnn = async () => ({ "x-user-token": await tokenFor("ann") });

describe.each([{ stream: false }, { stream: true }])("with stream: $stream", ({ stream }) => {
  it.each([
    ["a known customer", asAnn],
    ["an anonymous customer", async () => ({})],
    ["a known customer whose client does not count", async () => ({ ...(await asAnn()), ...UNCOUNTED })],
    [
      "a known customer whose client always counts 0",
      async () => ({ ...(await asAnn()), "x-stainless-retry-count": "0", "user-agent": "langchainjs-openai/1.0.0" }),
    ],
  ])("pays once for %s after a broken connection, and runs their next call anew", async (_, headersOf) => {
    const { ask, hold, cutOff, runCount, refunds } = await shop();
    const headers = await headersOf();

    const answer = await ask({ headers, stream, faults: [cutOff(1, hold())] });

    expect([answer.output, refunds.length, runCount()]).toEqual([{ message: "Refunded." }, 1, 1]);
    expect((await ask({ headers, stream })).run_id).not.toBe(answer.run_id);
  });

  it("gives a known customer the answer that was lost, in any session", async () => {
    const { ask, runCount, refunds } = await shop();
    const { session_id } = await ask({ messages: [user("Hi")] });
    const askings: Asking[] = [
      { user: "ann" },
      { user: "ann", messages: [user("Unknown"), assistant("History"), ...REFUND] },
      { headers: { "x-session-id": session_id } },
    ];

    const answers = await Promise.all(askings.map((each) => ask({ ...each, stream, faults: [answerLost] })));

    expect(answers.map(({ output }) => output)).toEqual(askings.map(() => ({ message: "Refunded." })));
    expect([refunds.length, runCount()]).toEqual([3, 4]);
  });
});

it("joins a run that is still going, however many attempts are lost", async () => {
  const { ask, hold, cutOff, runCount } = await shop();
  const release = hold();
  const joined: Fault = async (send) => {
    await send();
    release();
  };

  const answer = await ask({ user: "ann", stream: true, faults: [cutOff(), joined] });

  expect([answer.output, runCount()]).toEqual([{ message: "Refunded." }, 1]);
});

it.each([{}, { "idempotency-key": "k" }])(
  "keeps a retry in its session though the conversation has since named another, with headers %j",
  async (headers) => {
    const { ask, refunds } = await shop();
    const greet = () => ask({ user: "ann", messages: [user("Hi")] });
    const { session_id } = await greet();
    const messages = [user("Hi"), assistant("Hello."), ...REFUND];

    const answer = await ask({ user: "ann", headers, messages, faults: [(send) => answerLost(send).then(greet)] });

    expect([answer.session_id, refunds.length]).toEqual([session_id, 1]);
  },
);

it("runs a retry once if its first attempt never arrived, apart from a call that it cannot follow", async () => {
  const { ask, runCount } = await shop();
  const older = await ask({ user: "ann", faults: [neverArrives] });
  const newer = await ask({ user: "ann", faults: [neverArrives, answerLost] });
  const stranger = await ask({ user: "bob", faults: [neverArrives] });

  expect([new Set([older, newer, stranger].map(({ run_id }) => run_id)).size, runCount()]).toEqual([3, 3]);
});

it("joins the call that is owed an answer, and not a later one in the same words", async () => {
  const { ask, hold, cutOff, runCount } = await shop();
  const release = hold();
  let later: Answer | undefined;
  const meanwhile = async () => {
    release();
    later = await ask({ user: "ann" });
  };

  const answer = await ask({ user: "ann", faults: [cutOff(1, meanwhile)] });

  expect([answer.run_id === later?.run_id, runCount()]).toEqual([false, 2]);
});

it("refuses the retries of two anonymous customers who were both paid", async () => {
  const { ask, hold, cutOff, refunds } = await shop();
  const release = hold();
  let cuts = 0;
  const faults = [cutOff(2, () => ++cuts === 2 && release())];

  const results = await Promise.allSettled([ask({ faults }), ask({ faults })]);

  expect(results).toMatchObject([{ reason: IN_DOUBT }, { reason: IN_DOUBT }]);
  expect(refunds).toHaveLength(2);
});

it("never gives an anonymous retry the answer that another customer is waiting for, or has had", async () => {
  const { ask, hold, refunds, attemptCount } = await shop();
  const release = hold();
  const waiting = ask();
  await eventually(() => expect(refunds).toHaveLength(1));
  const during = ask({ faults: [neverArrives] }).catch((error) => error);
  await eventually(() => expect(attemptCount()).toBe(2));
  release();

  expect(await during).toMatchObject(IN_DOUBT);
  expect((await during).headers.get("x-should-retry")).toBe("false");
  expect((await waiting).output).toEqual({ message: "Refunded." });
  await expect(ask({ faults: [neverArrives] })).rejects.toMatchObject(IN_DOUBT);
  expect(refunds).toHaveLength(1);
});

it("runs an anonymous retry anew when the same words led to no write", async () => {
  const { ask } = await shop();
  const messages = [user("Hi")];
  const other = await ask({ messages });

  expect((await ask({ messages, faults: [neverArrives] })).session_id).not.toBe(other.session_id);
});

it("refuses an anonymous, uncounted request only while a write's answer is owed", async () => {
  const { ask, hold, cutOff, refunds } = await shop();
  const release = hold();
  const together = Promise.all([ask({ headers: UNCOUNTED }), ask({ headers: UNCOUNTED })]);
  await eventually(() => expect(refunds).toHaveLength(2));
  release();
  await together;

  await expect(ask({ headers: UNCOUNTED, faults: [cutOff(3, hold())] })).rejects.toMatchObject(IN_DOUBT);
  expect(refunds).toHaveLength(3);
});

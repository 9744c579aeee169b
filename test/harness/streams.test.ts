import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it, onTestFinished, vi } from "vitest";
import type { JsonObject } from "../../src/core/json.js";
import type { ServerEvent } from "../../src/harness/protocols/http/event-stream.js";
import { route } from "../../src/harness/protocols/http/route.js";
import { createHttpServer } from "../../src/harness/protocols/http.js";
import { drains } from "../../src/harness/protocols/listening.js";
import { eventually } from "../support/runtime.js";
import { assembled, fraudProject, order, serve } from "./support.js";

type Produce = (signal: AbortSignal) => AsyncGenerator<ServerEvent>;

/** A server with one more route, which streams what the test gives it. */
async function streaming(produce: Produce, keys: JsonObject = {}) {
  const events = route({
    method: "GET",
    path: "/events",
    access: "public",
    id: "events",
    summary: "Events.",
    async handle({ stream, request, reply }) {
      if (request.url.endsWith("?leave")) await once(reply.raw.destroy(), "close");
      return stream({ open: async (signal) => produce(signal) });
    },
  });
  const parts = await assembled(fraudProject(keys));
  const server = createHttpServer({ ...parts, isReady: () => true, plugins: [{ routes: [events] }] });
  onTestFinished(server.close);
  const url = await server.listen({ port: 0, host: "127.0.0.1" });
  const open = async (query = ""): Promise<IncomingMessage> =>
    (await once(get(`${url}/events${query}`), "response"))[0];
  return { server, open };
}

const endless: Produce = async function* (signal) {
  yield { id: "1", type: "step", data: { text: "two\nlines" } };
  if (!signal.aborted) await once(signal, "abort");
};

it.each([
  ["text/event-stream", "text/event-stream"],
  ["application/json;q=0.5, Text/Event-Stream", "text/event-stream"],
  ["application/json, text/event-stream", "application/json"],
  ["text/event-stream;q=0", "application/json"],
])("answers Accept: %s with %s, and refuses with a plain problem", async (accept, type) => {
  const { invoke } = await serve(fraudProject());
  expect((await invoke("fraud", order, { headers: { accept } })).headers.get("content-type")).toContain(type);
  expect((await invoke("fraud", {}, { headers: { accept } })).body).toMatchObject({ status: 400 });
});

it("keeps a quiet stream alive, and ends it when the server closes", async () => {
  const { server, open } = await streaming(endless);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const received = text(await open());

  vi.advanceTimersByTime(15_000);
  await server.close();

  expect(await received).toBe(': keep-alive\n\nid: 1\nevent: step\ndata: {"text":"two\\nlines"}\n\n: keep-alive\n\n');
});

it("produces no faster than the caller reads, and stops when the caller leaves", async () => {
  const total = 2000;
  const progress = { made: 0, ended: false };
  const { open } = await streaming(async function* () {
    try {
      for (; progress.made < total; progress.made++) yield { data: "x".repeat(100_000) };
    } finally {
      progress.ended = true;
    }
  });

  (await open()).destroy();

  await eventually(() => expect(progress.ended).toBe(true));
  expect(progress.made).toBeLessThan(total / 2);
});

it("follows nothing for a caller that left before its stream began", async () => {
  const signals: AbortSignal[] = [];
  const { open } = await streaming((signal) => {
    signals.push(signal);
    return endless(signal);
  });
  await expect(open("?leave")).rejects.toThrow();
  await eventually(() => expect(signals.map(({ aborted }) => aborted)).toEqual([true]));
});

it("reports a failure after the first event as a last event", async () => {
  const { open } = await streaming(async function* () {
    yield { data: {} };
    throw new Error("secret");
  });
  const received = await text(await open());
  expect(received).toMatch(/event: error\ndata: .*"code":"INTERNAL".*\n\n$/);
  expect(received).not.toContain("secret");
});

it("refuses streams past the cap until one is closed", async () => {
  const { open } = await streaming(endless, { limits: { max_streams: 1 } });
  const first = await open();
  expect((await open()).resume().statusCode).toBe(503);
  first.destroy();
  await eventually(async () => expect((await open()).resume().statusCode).toBe(200));
});

it("gives up on a reader that stalls, though garbage is collected meanwhile", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const { signal } = new AbortController();
  const [stalled, reading] = [new PassThrough(), new PassThrough()];
  for (const stream of [stalled, reading]) stream.write(Buffer.alloc(2 ** 20));

  const waits = [drains(stalled, signal, 500), drains(reading, signal)];
  reading.resume();
  await setImmediate();
  collectGarbage();

  expect(await Promise.all(waits)).toEqual([false, true]);
});

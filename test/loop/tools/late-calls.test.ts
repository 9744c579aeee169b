import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished, vi } from "vitest";
import { rawService } from "../../support/raw-service.js";
import { context, manualTimeout, transportsIn } from "./support.js";

/** A call whose time runs out once the service has the request. */
async function timedOut(beforeTimeout = (_transport) => {}) {
  const { url, server } = await rawService(() => {});
  const transport = await transportsIn().open("tool", { http: { url } });
  const { signal, strike } = manualTimeout();
  const onLate = vi.fn();
  const first = transport.call({}, context({ signal }), onLate);
  const [, response] = await once(server, "request");
  await beforeTimeout(transport);
  strike();
  expect(await first).toMatchObject({ code: "TIMEOUT", ambiguous: true });
  expect(onLate).toHaveBeenCalledOnce();
  return { transport, response, late: onLate.mock.calls[0][0] };
}

it("gives the real outcome of a request that timed out", async () => {
  const { response, late } = await timedOut();
  response.writeHead(201).end('{"id":"re_1"}');
  expect(await late).toEqual({ ok: true, status: 201, data: { id: "re_1" } });
});

it("drops the connection when the transport closes", async () => {
  const { transport, response, late } = await timedOut();
  await transport.close();
  expect(await late).toMatchObject({ ok: false, ambiguous: true });
  await once(response, "close");
});

it("follows nothing once the transport has closed", async () => {
  const { late } = await timedOut((transport) => transport.close());
  expect(await late).toMatchObject({ ok: false, ambiguous: true });
});

it("gives up after ten minutes", async () => {
  onTestFinished(() => void vi.useRealTimers());
  const { late } = await timedOut(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] }));
  vi.advanceTimersByTime(600_000);
  expect(await late).toMatchObject({ code: "TIMEOUT", ambiguous: true });
});

it("neither follows nor sends a request that had not left", async () => {
  const requests = vi.fn();
  const onLate = vi.fn();
  const { url, server } = await rawService(requests);
  const transport = await transportsIn().open("tool", { http: { url } });
  const connected = once(server, "connection");
  const { signal, strike } = manualTimeout();
  const first = transport.call({}, context({ signal }), onLate);
  strike();
  expect(await first).toMatchObject({ code: "TIMEOUT", ambiguous: false });
  await connected;
  await sleep(100);
  expect([requests.mock.calls, onLate.mock.calls]).toEqual([[], []]);
});

it("gives the real outcome of a function that timed out", async () => {
  const { signal, strike } = manualTimeout();
  const run = () => {
    strike();
    return sleep(1, "paid");
  };
  const onLate = vi.fn();
  const transport = await transportsIn().open("tool", { run });
  expect(await transport.call({}, context({ signal }), onLate)).toMatchObject({ code: "TIMEOUT" });
  expect(await onLate.mock.calls[0][0]).toEqual({ ok: true, data: "paid" });
});

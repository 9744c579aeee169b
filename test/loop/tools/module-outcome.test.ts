import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { pending } from "../../../src/loop/tools/module/outcome.js";
import { ToolError } from "../../../src/loop/tools/module/tool-error.js";
import { mockService, reply } from "../../support/mock-service.js";
import { eventually } from "../../support/runtime.js";
import { context, manualTimeout, transportsIn } from "./support.js";

const call = async (run, { kind = "write", ...overrides } = {}) =>
  (await transportsIn().open("tool", { kind, run })).call({}, context(overrides));
const thrown = (error) => call(() => Promise.reject(error));
const errorWith = (fields, message = "No.") => Object.assign(new Error(message), fields);

it.each([new ToolError("No.", { retryAfterMs: 5000 }), errorWith({ name: "ToolError", retryAfterMs: 5000 })])(
  "lets a function say to try later",
  async (error) => {
    expect(await thrown(error)).toMatchObject({ ambiguous: false, transient: true, retry_after_ms: 5000 });
  },
);

it.each([pending({ ref: "7", data: { eta: 2 } }), { "troika/pending": true, ref: 7, data: { eta: 2 } }])(
  "lets a function say that its write is pending",
  async (value) => expect(await call(() => value)).toEqual({ ok: true, pending: true, ref: "7", data: { eta: 2 } }),
);

describe("an error with an HTTP status", () => {
  const data = { error: { code: "rate_limit" } };
  const text = JSON.stringify(data);
  const headers = { "Retry-After": "2", "set-cookie": "hush" };
  const request = { headers: { authorization: "hush" } };
  it.each([
    ["stripe", { statusCode: 429, headers, raw: { ...data.error, headers, statusCode: 429, requestId: "req_1" } }],
    ["axios", { status: 429, config: request, response: { status: 429, headers, data, config: request } }],
    ["got", { options: request, response: { statusCode: 429, headers, body: Buffer.from(text) } }],
    ["PayPal", { statusCode: 429, headers, body: text, request }],
    ["Adyen", { statusCode: 429, responseHeaders: headers, responseBody: text }],
    ["a wrapper of fetch", { response: new Response(text, { status: 429, headers }) }],
  ])("is judged by it, in the shape of %s", async (_name, fields) => {
    const outcome = await thrown(errorWith(fields, "Failed: POST https://pay.test/refunds?key=hush"));
    expect(outcome).toMatchObject({ code: "HTTP_ERROR", status: 429, ambiguous: false, retry_after_ms: 2000 });
    expect(outcome.data).toEqual(data);
    expect(JSON.stringify(outcome)).not.toContain("hush");
  });

  it("copies no stream, which leads to the request", async () => {
    const outcome = await thrown(
      errorWith({ response: { status: 400, data: Object.assign(Readable.from([]), request) } }),
    );
    expect(outcome).toMatchObject({ status: 400, message: "The service answered HTTP 400. No." });
    expect(outcome).not.toHaveProperty("data");
  });

  it.each([{ response: { statusCode: 200 } }, { status: 1 }, { status: "400" }, { statusCode: 500 }])(
    "leaves the outcome unknown with %j",
    async (fields) => expect(await thrown(errorWith(fields))).toMatchObject({ ok: false, ambiguous: true }),
  );
});

it.each([
  [202, { ok: true }],
  [402, { ok: false, ambiguous: false }],
  [502, { ok: false, ambiguous: true }],
])("judges a returned Response of %i by its status, and reads its body", async (status, outcome) => {
  const { url } = await mockService(() => reply(status, { id: "re_1" }));
  expect(await call(() => fetch(url))).toMatchObject({ ...outcome, status, data: { id: "re_1" } });
});

describe("a generator", () => {
  async function* yielding() {
    yield 1;
    yield 2;
  }
  function* returning() {
    yield 1;
    return 2;
  }
  it.each([yielding, returning, async () => yielding(), () => Readable.from([1, 2])])(
    "is run to its end, and gives its last value",
    async (run) => expect(await call(run)).toEqual({ ok: true, data: 2 }),
  );

  it("fails if it throws after a value", async () => {
    const outcome = await call(async function* () {
      yield "working";
      throw new Error("Lost.");
    });
    expect(outcome).toMatchObject({ ok: false, ambiguous: true, message: "Lost." });
  });

  it("is stopped if it is endless", async () => {
    let closed = false;
    const outcome = await call(function* () {
      try {
        while (true) yield 1;
      } finally {
        closed = true;
      }
    });
    expect(outcome).toMatchObject({ ok: false, ambiguous: true, message: expect.stringContaining("10000") });
    expect(closed).toBe(true);
  });

  it.each([
    ["write", ["acted", "closed"]],
    ["query", ["closed"]],
  ])("goes on past its timeout only in a write: %s", async (kind, expected) => {
    const { signal, strike } = manualTimeout();
    const steps = [];
    async function* run() {
      try {
        strike();
        yield await sleep(1);
        steps.push("acted");
      } finally {
        steps.push("closed");
      }
    }
    expect(await call(run, { kind, signal })).toMatchObject({ code: "TIMEOUT" });
    await eventually(() => expect(steps).toEqual(expected));
  });
});

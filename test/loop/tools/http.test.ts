import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { httpConfig, mcpConfig } from "../../../src/loop/tools/transport-config.js";
import { HANG, mockService, RESET, reply } from "../../support/mock-service.js";
import { rawService } from "../../support/raw-service.js";
import { context, manualTimeout, TRACEPARENT, transportsIn } from "./support.js";

const call = async (http, args = {}, overrides = {}) =>
  (await transportsIn().open("tool", { http })).call(args, context(overrides));
const answered = async (answer, method = "POST") => call({ url: (await mockService(() => answer)).url, method });

describe("the request", () => {
  it("posts the arguments that the URL does not take, with the key and the trace", async () => {
    const { url, calls } = await mockService(() => ({ done: true }));
    const args = JSON.parse('{"id":"A/1","amount":5,"__proto__":1}');
    expect(await call({ url: `${url}/订单/{id}/refund` }, args)).toEqual({
      ok: true,
      status: 200,
      data: { done: true },
    });
    expect(calls).toMatchObject([
      {
        method: "POST",
        path: "/%E8%AE%A2%E5%8D%95/A%2F1/refund",
        text: '{"amount":5,"__proto__":1}',
        headers: { "idempotency-key": "key-1", traceparent: TRACEPARENT, "content-type": "application/json" },
      },
    ]);
    expect(calls[0].headers).not.toHaveProperty("x-user-id");
  });

  it.each(["get", "HEAD", "DELETE"])("puts the arguments of a %s in the query", async (method) => {
    const { url, calls } = await mockService();
    await call({ url: `${url}?v=2&q={q}`, method }, { q: "a&v=3", tag: ["x", "y z"], none: null, page: { n: 1 } });
    expect(calls).toMatchObject([{ path: "/?v=2&q=a%26v%3D3&tag=x&tag=y%20z&page=%7B%22n%22%3A1%7D", text: "" }]);
  });

  it("delivers any text as one path segment, one query value and one header value", async () => {
    const { url, calls } = await mockService();
    const transport = await transportsIn().open("tool", {
      http: { url: `${url}/a/{x}/b?q={x}`, headers: { "X-Note": "{x}" } },
    });
    const texts = fc.oneof(fc.string(), fc.string({ unit: "grapheme" }), fc.constantFrom("../b", "%2e%2e", "{x}$&"));
    const property = fc.asyncProperty(texts, async (x) => {
      fc.pre(!/^\.{0,2}$|\p{Cc}/u.test(x));
      await transport.call({ x }, context());
      const seen = new URL(url + calls.at(-1).path);
      expect(seen.pathname.split("/").map(decodeURIComponent)).toEqual(["", "a", x, "b"]);
      expect([...seen.searchParams]).toEqual([["q", x]]);
      expect(decodeURIComponent(calls.at(-1).headers["x-note"])).toBe(x);
    });
    await fc.assert(property, { seed: 1 });
  });

  it.each([
    { id: "" },
    { id: "." },
    { id: ".." },
    { id: null },
    { id: ["a"] },
    { id: "\ud800" },
    { note: "a\r\nX-User-Id: b" },
    { tenant: "other" },
  ])("refuses %j and sends nothing", async (bad) => {
    const { url, calls } = await mockService();
    const http = { url: `${url}/{id}?tenant=ours`, method: "GET", headers: { "X-Note": "{note}" } };
    const outcome = await call(http, { id: "1", note: "n", ...bad });
    expect(outcome).toMatchObject({ code: "BAD_ARGUMENTS", ambiguous: false, transient: false });
    expect(outcome.message).toContain(`"${Object.keys(bad)[0]}"`);
    expect(calls).toEqual([]);
  });

  it.each([
    ["auth0|a@b.c", "auth0|a@b.c"],
    ["张 50%😀", "%E5%BC%A0%2050%25%F0%9F%98%80"],
  ])("sends the user %s, over any configured one", async (userId, sent) => {
    const { url, calls } = await mockService();
    await call({ url, headers: { "X-User-ID": "service" } }, {}, { userId });
    expect(calls[0].headers["x-user-id"]).toBe(sent);
  });

  it("sends a URL's credentials as Basic, and keeps them out of failures", async () => {
    const { url, calls } = await mockService(() => RESET);
    const outcome = await call({ url: `${url.replace("//", "//shop:p%40ss@")}/x?key=hush` });
    expect(calls[0].headers.authorization).toBe(`Basic ${btoa("shop:p@ss")}`);
    expect(outcome.message).not.toMatch(/shop|p%40ss|hush/);
  });
});

describe("the settings", () => {
  it.each([
    { url: "{scheme}://shop.test/" },
    { url: "http://{host}/" },
    { url: "http://shop.test{rest}" },
    { url: "http://{user}:x@shop.test/" },
    { url: "http:///{host}/" },
    { url: "http://\t/{host}/" },
    { url: "/order" },
    { method: "connect" },
    { headers: { "X-User-Id": "{user}" } },
    { headers: { x_user_id: "{user}" } },
    { headers: { "IDEMPOTENCY-KEY": "{key}" } },
    { headers: { Host: "{host}" } },
    { headers: { "Content-Length": "1" } },
    { headers: { Authorization: "Bearer x\n" } },
    { header: {} },
  ])("refuses %j", (bad) => {
    expect(httpConfig.safeParse({ url: "http://shop.test/", ...bad }).success).toBe(false);
  });

  it.each([
    {},
    { command: "a", url: "http://a.test" },
    { command: "a", headers: {} },
    { url: "http://a.test", env: {} },
  ])("refuses the MCP server %j", (bad) => expect(mcpConfig.safeParse(bad).success).toBe(false));
});

describe("the answer", () => {
  const inCharset = (charset, bytes) =>
    reply(200, Buffer.from(bytes), { "content-type": `text/plain; charset=${charset}` });
  it.each([
    ["long ids", reply(200, '{"id":1234567890123456789}'), { id: "1234567890123456789" }],
    ["HTML", reply(200, "<p>好</p>"), "<p>好</p>"],
    ["broken JSON", reply(200, '{"a":'), '{"a":'],
    ["nothing", reply(204), null],
    ["a byte order mark", reply(200, '\uFEFF{"a":1}'), { a: 1 }],
    ["gzip", reply(200, gzipSync('{"a":1}'), { "content-encoding": "gzip" }), { a: 1 }],
    ["GBK", inCharset("GBK", [0x22, 0xba, 0xc3, 0x22]), "好"],
    ["windows-1252", inCharset('"windows-1252"', [0x80, 0xe9]), "€é"],
    ["UTF-16 by its byte order mark", inCharset("utf-16", [0xfe, 0xff, 0, 0x31]), 1],
    ["an unknown charset as UTF-8", inCharset("utf8mb4", Buffer.from("好")), "好"],
  ])("reads %s", async (_name, answer, data) => {
    expect(await answered(answer)).toEqual({ ok: true, status: answer.status, data });
  });

  it.each([
    [400, false, false],
    [404, false, false],
    [422, false, false],
    [429, false, true],
    [408, true, true],
    [409, true, true],
    [499, true, false],
    [500, true, true],
    [503, true, true],
    [303, true, false],
    [307, true, false],
  ])("makes one attempt at a %i: ambiguous %s, transient %s", async (status, ambiguous, transient) => {
    const { url, calls } = await mockService(() => reply(status, { why: "no" }, { location: "/next" }));
    expect(await call({ url })).toMatchObject({
      code: "HTTP_ERROR",
      status,
      ambiguous,
      transient,
      data: { why: "no" },
    });
    expect(calls).toHaveLength(1);
  });

  const date = "Sun, 06 Nov 1994 08:49:37 GMT";
  it.each([
    ["7", 7000],
    ["0", 0],
    ["Sun, 06 Nov 1994 08:49:40 GMT", 3000],
    ["Sunday, 06-Nov-94 08:49:40 GMT", 3000],
    ["Sun Nov  6 08:49:40 1994", 3000],
    ["Sun, 06 Nov 1994 08:00:00 GMT", 0],
    ["-1", undefined],
    ["in 5", undefined],
  ])("reads Retry-After: %s by the service's own clock", async (after, ms) => {
    expect((await answered(reply(503, "", { "retry-after": after, date }))).retry_after_ms).toBe(ms);
  });

  it.each([
    [500, { "Stripe-Should-Retry": "false" }, {}, true, false],
    [400, { "Stripe-Should-Retry": "true" }, {}, false, true],
    [409, { "transient-error": "false" }, {}, true, false],
    [422, { "transient-error": "true" }, {}, true, true],
    [422, {}, { errorCode: "704" }, true, true],
  ])("takes the service's advice on a %i with %j and %j", async (status, headers, body, ambiguous, transient) => {
    expect(await answered(reply(status, body, headers))).toMatchObject({ ambiguous, transient });
  });

  it("stops reading an endless answer, and still reports the success", async () => {
    const { url } = await rawService((_request, response) => {
      const pour = () => response.write(Buffer.alloc(1 << 20, "x"));
      response.on("drain", pour);
      pour();
    });
    const data = { truncated: true, reason: "The answer is larger than 16 MB.", preview: "x".repeat(2048) };
    expect(await call({ url })).toEqual({ ok: true, status: 200, incomplete: true, data });
  });

  it("does not inflate past the limit", async () => {
    const outcome = await answered(reply(200, gzipSync(Buffer.alloc(17 << 20)), { "content-encoding": "gzip" }));
    expect(outcome).toMatchObject({ ok: true, incomplete: true, data: { reason: expect.stringContaining("16 MB") } });
  });

  it("takes a cut 200 as a success of a POST, and as a failure of a GET", async () => {
    const { url } = await rawService((request, response) => {
      request.resume().on("end", () => response.write('{"refund":', () => response.destroy()));
    });
    expect(await call({ url })).toMatchObject({ ok: true, incomplete: true, data: { preview: '{"refund":' } });
    expect(await call({ url, method: "GET" })).toMatchObject({ code: "CONNECTION_LOST", transient: true });
  });
});

describe("whether the service may have acted", () => {
  it("is no when the connection is refused", async () => {
    const { url, close } = await mockService();
    await close();
    expect(await call({ url })).toMatchObject({ code: "UNREACHABLE", ambiguous: false, transient: true });
  });

  it("is no when TLS fails", async () => {
    const { url } = await mockService();
    expect(await call({ url: url.replace("http", "https") })).toMatchObject({ code: "UNREACHABLE", ambiguous: false });
  });

  it("is no after an abort while connecting, and the late connection then carries nothing", async () => {
    const requests = vi.fn((_request, response) => response.end());
    const { url, server } = await rawService(requests);
    const transport = await transportsIn().open("tool", { http: { url } });
    const connected = once(server, "connection");
    const { signal, strike } = manualTimeout();
    const pending = transport.call({}, context({ signal }));
    strike();
    expect(await pending).toMatchObject({ code: "TIMEOUT", ambiguous: false });
    await connected;
    await sleep(100);
    expect(requests).not.toHaveBeenCalled();
  });

  it.each(["POST", "GET", "PUT"])(
    "is yes after a reset of a %s on a reused connection, with no resend",
    async (method) => {
      const { url, calls } = await mockService(() => (calls.length === 2 ? RESET : {}));
      await call({ url, method });
      await sleep(5);
      expect(await call({ url, method })).toMatchObject({ code: "CONNECTION_LOST", ambiguous: true, transient: true });
      expect(calls).toHaveLength(2);
    },
  );

  it.each([
    [new DOMException("Late.", "TimeoutError"), "TIMEOUT", true],
    ["cancelled", "ABORTED", false],
  ])("is yes when a hung call ends with %s", async (reason, code, transient) => {
    const controller = new AbortController();
    const { url } = await mockService(() => {
      controller.abort(reason);
      return HANG;
    });
    expect(await call({ url }, {}, { signal: controller.signal })).toMatchObject({ code, transient, ambiguous: true });
  });
});

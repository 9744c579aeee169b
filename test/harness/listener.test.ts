import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { Agent, request } from "undici";
import { describe, expect, it, onTestFinished } from "vitest";
import { mockModel } from "../support/mock-model.js";
import { eventually } from "../support/runtime.js";
import { openssl, selfSigned } from "../support/tls.js";
import { chatProject, fraudProject, gate, hello, order, serve } from "./support.js";

const headers = { authorization: "Bearer shop-key", "content-type": "application/json" };
const body = JSON.stringify({ agent: "fraud", input: order });
const HEAD = "POST /v1/agent/invoke HTTP/1.1\r\nhost: x\r\nauthorization: Bearer shop-key\r\n";

/** Sends the bytes, and gives all that comes back until the server hangs up. */
function exchange(url: string, bytes: string): Promise<string> {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(bytes);
  return text(socket);
}

async function overHttp2(url: string, options: { ca?: Buffer; accept?: string; unfinished?: boolean } = {}) {
  const session = connectHttp2(url, { ca: options.ca });
  onTestFinished(() => session.destroy());
  const accept = options.accept ?? "*/*";
  const stream = session.request({ ":method": "POST", ":path": "/v1/agent/invoke", ...headers, accept });
  stream[options.unfinished ? "write" : "end"](body);
  const [response] = await once(stream, "response");
  let received = "";
  await once(
    stream.on("data", (chunk) => (received += chunk)),
    "close",
  );
  return { status: response[":status"], text: received };
}

describe.each([{ http2: false }, { http2: true }])("with http2: $http2", (server) => {
  it("refuses a sender that stalls in its headers or its body, and what is not HTTP", async () => {
    const { url } = await serve(fraudProject({ server, limits: { receive_timeout_ms: 500 } }));
    const replies = await Promise.all([
      exchange(url, HEAD),
      exchange(url, `${HEAD}content-length: 100\r\n\r\n{`),
      exchange(url, "hello there\r\n\r\n"),
    ]);
    const codes = replies.map((reply) => JSON.parse(reply.split("\r\n\r\n")[1] ?? "").code);
    expect(codes).toEqual(["REQUEST_TIMEOUT", "REQUEST_TIMEOUT", "BAD_REQUEST_SCHEMA"]);
  });

  it("lets a request in flight answer when it closes, and takes no more", async () => {
    const held = gate("Hi.");
    const model = await mockModel(() => held.opened);
    const { invoke, runtime } = await serve(chatProject(model, { server }));
    const inFlight = invoke("support", hello);
    await eventually(() => expect(model.requests).toHaveLength(1));

    const closed = runtime.close();
    await eventually(() => expect(invoke("none", hello)).rejects.toThrow());
    held.open();

    expect((await inFlight).body).toMatchObject({ status: "completed", output: { message: "Hi." } });
    await closed;
  });
});

it("tells the sender of a large body why, whether or not it declared the length", async () => {
  const { url, invoke } = await serve(fraudProject());
  const large = Buffer.alloc(8_000_000, " ");
  for (const each of [large, new Blob([large]).stream()]) {
    const response = await fetch(`${url}/v1/agent/invoke`, { method: "POST", headers, body: each, duplex: "half" });
    expect(await response.json()).toMatchObject({ code: "PAYLOAD_TOO_LARGE" });
  }
  expect((await invoke("fraud", order)).status).toBe(200);
});

it("serves HTTP/2 and HTTP/1.1 on one port, with streams and the limit on slow senders", async () => {
  const { url, invoke } = await serve(fraudProject({ server: { http2: true }, limits: { receive_timeout_ms: 2000 } }));
  expect(JSON.parse((await overHttp2(url)).text).output.seen).toBe(1);
  expect((await invoke("fraud", order)).body.output.seen).toBe(2);
  expect((await overHttp2(url, { accept: "text/event-stream" })).text).toContain("event: answer");
  expect((await overHttp2(url, { unfinished: true })).status).toBe(408);
});

it.skipIf(!openssl).each([true, false])("serves TLS (http2: %s)", async (http2) => {
  const { "cert.pem": ca, "key.pem": key } = await selfSigned();
  const server = { http2, tls: { cert_file: "tls/cert.pem", key_file: "tls/key.pem" } };
  const { url } = await serve(fraudProject({ server }), { "tls/cert.pem": ca, "tls/key.pem": key });
  const dispatcher = new Agent({ connect: { ca } });
  onTestFinished(() => dispatcher.destroy());

  expect(url).toMatch(/^https:/);
  expect((await request(`${url}/v1/agent/invoke`, { method: "POST", headers, body, dispatcher })).statusCode).toBe(200);
  if (http2) expect((await overHttp2(url, { ca })).status).toBe(200);
});

it("lets only the listed origins read its answers, refusals and streams", async () => {
  const origin = "https://shop.example";
  const { call, invoke } = await serve(fraudProject({ server: { cors: { origins: [origin] } } }));
  const preflight = {
    origin,
    "access-control-request-method": "POST",
    "access-control-request-headers": "x-user-token",
  };
  const replies = await Promise.all([
    call("OPTIONS /v1/agent/invoke", { key: null, headers: preflight }),
    invoke("fraud", order, { key: null, headers: { origin } }),
    invoke("fraud", order, { headers: { origin, accept: "text/event-stream" } }),
    invoke("fraud", order, { headers: { origin: "https://elsewhere.example" } }),
  ]);
  expect(replies.map((each) => each.headers.get("access-control-allow-origin"))).toEqual([
    origin,
    origin,
    origin,
    null,
  ]);
  expect(replies[0].headers.get("access-control-allow-headers")).toBe("x-user-token");
});

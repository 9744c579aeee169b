import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface ServiceCall {
  method: string;
  /** As it was sent, with its query. */
  path: string;
  headers: IncomingHttpHeaders;
  /** Parsed when it is JSON, else the text, and undefined when there is none. */
  body: unknown;
  /** The body as it was sent. */
  text: string;
}

/** Never answers. */
export const HANG = Symbol("hang");
/** Drops the connection once the request has been read. */
export const RESET = Symbol("reset");

class Reply {
  constructor(
    readonly status: number,
    readonly body: unknown,
    readonly headers: OutgoingHttpHeaders,
  ) {}
}

/** A string or bytes go as they are, and any other body as JSON. */
export const reply = (status: number, body?: unknown, headers: OutgoingHttpHeaders = {}) =>
  new Reply(status, body, headers);

/** Stands for a user's own HTTP service, on loopback, for one test. A handler that throws gives a 500. */
export async function mockService(handler: (call: ServiceCall) => unknown = () => ({})) {
  const calls: ServiceCall[] = [];
  const server = createServer(async (request, response) => {
    let answer: unknown;
    try {
      const sent = await text(request);
      const { method = "", url: path = "", headers } = request;
      const call = { method, path, headers, body: parseBody(sent), text: sent };
      calls.push(call);
      answer = await handler(call);
    } catch (error) {
      answer = reply(500, { error: String(error) });
    }
    if (answer === HANG) return;
    if (answer === RESET) return void request.socket.resetAndDestroy();
    const { status, body, headers } = answer instanceof Reply ? answer : asJson(answer);
    const raw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    if (!raw) response.setHeader("content-type", "application/json");
    response.writeHead(status, headers).end(raw ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, calls, close };
}

/** Stands for an OpenAI-compatible server of embeddings. */
export const mockEmbedder = (embed: (text: string) => number[] = () => [1, 0]) =>
  mockService(({ body }) => ({
    data: (body as { input: string[] }).input.map((text, index) => ({ index, embedding: embed(text) })),
  }));

const asJson = (value: unknown) => reply(200, JSON.stringify(value ?? null), { "content-type": "application/json" });

function parseBody(sent: string): unknown {
  try {
    return JSON.parse(sent);
  } catch {
    return sent || undefined;
  }
}

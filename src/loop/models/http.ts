import { APICallError } from "@ai-sdk/provider";
import type { Dispatcher } from "undici";
import { nodeHttp, undici } from "../../core/lazy.js";
import { type Exchange, exchange } from "../tools/exchange.js";
import { AttemptError } from "./failure.js";

const MIB = 1024 * 1024;
const MAX_BODY_BYTES = 8 * MIB;
/** A stream wraps each token in some 300 bytes, so a reply of 128,000 tokens takes about 40 MB. */
const MAX_STREAM_BYTES = 64 * MIB;

type Chunks = IterableIterator<Buffer> | AsyncGenerator<Buffer>;

export interface Link {
  dispatcher: Dispatcher;
  /** Fields that are added to each request's body. */
  options?: Record<string, unknown>;
  /** Puts right what the SDK would refuse in a whole reply. */
  mend?: (json: string) => string;
  mendStream?: (chunks: Chunks) => AsyncGenerator<Buffer>;
}

interface Sending {
  headers: Record<string, string>;
  body: string;
  signal: AbortSignal;
}

interface Received {
  status: number;
  statusText?: string;
  headers: Exchange["headers"];
  chunks: Chunks;
  cancel?(): void;
}

const isOk = (status: number) => status >= 200 && status < 300;

/**
 * As much of `fetch` as the AI SDK's providers use, on undici. A real Response, with its web stream, costs more CPU
 * than all the rest of a call. Redirects are not followed, so a key goes to one host only.
 */
export function leanFetch(link: Link, mode: "whole" | "stream"): typeof fetch {
  return async (url, init) => {
    const { headers, body: sent, signal } = init as Sending;
    // The Anthropic provider always sets this header.
    if (headers["x-api-key"] === "") delete headers["x-api-key"];
    const body = link.options ? JSON.stringify({ ...JSON.parse(sent), ...link.options }) : sent;
    const sending = { headers, body, signal };
    if (mode === "stream") return responseOf(await receiveStream(link, url as string, sending));
    return wholeResponse(link, await receiveWhole(link, new URL(url as string), sending));
  };
}

function responseOf({
  status,
  statusText = nodeHttp().STATUS_CODES[status],
  headers,
  chunks,
  cancel,
}: Received): Response {
  const reader = { read: async () => chunks.next(), cancel: async () => cancel?.(), releaseLock() {} };
  const received = new Map<string, string>();
  for (const name in headers) received.set(name, String(headers[name]));
  const lean = { ok: isOk(status), status, statusText, headers: received, body: { getReader: () => reader } };
  return lean as unknown as Response;
}

export async function receiveWhole({ dispatcher }: Link, url: URL, { headers, body, signal }: Sending) {
  const post = { origin: url.origin, path: url.pathname + url.search, method: "POST", headers, body };
  const { end, error, status = 0, ...answer } = await exchange(dispatcher, post, signal, MAX_BODY_BYTES);
  if (end === "too_large") throw tooLarge(MAX_BODY_BYTES);
  if (end !== "complete") throw error ?? signal.reason;
  return { status, headers: answer.headers, text: Buffer.concat(answer.chunks).toString() };
}

export function wholeResponse({ mend }: Link, { text, ...head }: Awaited<ReturnType<typeof receiveWhole>>): Response {
  return responseOf({ ...head, chunks: [Buffer.from(mend && isOk(head.status) ? mend(text) : text)].values() });
}

async function receiveStream({ dispatcher, mendStream }: Link, url: string, sending: Sending): Promise<Received> {
  const {
    statusCode: status,
    statusText,
    headers,
    body,
  } = await undici().request(url, { dispatcher, method: "POST", ...sending });
  let chunks: Chunks;
  if (isOk(status) && !/\/json|\/html/.test(String(headers["content-type"]))) {
    chunks = boundedStream(body);
  } else {
    const whole = await boundedBody(body);
    if (isOk(status) && !/^(?:data|event):/m.test(whole.toString())) {
      const failed = { url, requestBodyValues: {}, statusCode: status, responseBody: whole.toString() };
      throw new APICallError({ message: "The body was not an event stream.", ...failed });
    }
    chunks = [whole].values();
  }
  if (isOk(status) && mendStream) chunks = mendStream(chunks);
  return { status, statusText, headers, chunks, cancel: () => void body.destroy() };
}

const tooLarge = (limit: number) => new AttemptError(`The response was over ${limit / MIB} MiB.`, { transient: false });

function boundedBody(body: Dispatcher.ResponseData["body"]): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    body.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_BODY_BYTES) body.destroy(tooLarge(MAX_BODY_BYTES));
      else chunks.push(chunk);
    });
    body.on("end", () => resolve(Buffer.concat(chunks)));
    body.on("error", reject);
  });
}

function boundedStream(body: Dispatcher.ResponseData["body"]): AsyncGenerator<Buffer> {
  // An error that comes before the first read is kept by the stream, and thrown by that read.
  body.on("error", () => {});
  return (async function* () {
    let bytes = 0;
    for await (const chunk of body) {
      bytes += chunk.length;
      if (bytes > MAX_STREAM_BYTES) throw tooLarge(MAX_STREAM_BYTES);
      yield chunk;
    }
  })();
}

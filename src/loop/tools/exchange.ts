import { unescape as percentDecode } from "node:querystring";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Agent, Dispatcher } from "undici";
import { undici } from "../../core/lazy.js";

export interface HttpRequest {
  origin: string;
  path: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

export interface Exchange {
  /** False only if no byte of the request can have left. */
  sent: boolean;
  /** Set once the head of the answer has arrived. */
  status?: number;
  headers?: Record<string, string | string[] | undefined>;
  encoding?: string;
  chunks: Buffer[];
  end: "complete" | "too_large" | "aborted" | "failed";
  error?: unknown;
}

const connectErrors = new WeakSet<object>();
let pool: Promise<Agent> | undefined;

/** One pool for the process. Its idle sockets close by themselves, and do not keep the process alive. */
export function sharedPool(): Promise<Agent> {
  pool ??= Promise.resolve(undici()).then(({ Agent }) => {
    // The caller's signal is the only clock.
    const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
    return agent.on("connectionError", (_origin, _targets, error) => connectErrors.add(error));
  });
  return pool;
}

/** Whether a `fetch` on the pool failed while connecting (DNS, TCP or TLS), and so sent nothing. */
export const failedToConnect = (error: unknown): boolean =>
  error instanceof Error && error.cause instanceof Error && connectErrors.has(error.cause);

/** The header for the credentials in a URL, if it has any. */
export function basicAuthorization({ username, password }: URL): { authorization?: string } {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}

let turnEnd: Promise<void> | undefined;

/**
 * The answers of one turn of the event loop go on together. Each stage then runs for all of them while its code is in
 * the processor's cache, which saves a busy server a twelfth of its main thread's time.
 */
function endOfTurn(): Promise<void> {
  turnEnd ??= nextTurn().then(() => {
    turnEnd = undefined;
  });
  return turnEnd;
}

/**
 * One request, with no retry and no redirect. Never rejects. It uses `dispatch`, the layer under `undici.request`,
 * which alone tells whether the request was written, and lets an abort end the wait for a connection.
 */
export function exchange(
  agent: Dispatcher,
  request: HttpRequest,
  signal: AbortSignal,
  maxBytes: number,
  onSent?: () => void,
): Promise<Exchange> {
  return new Promise((resolve) => {
    const seen: Omit<Exchange, "end"> = { sent: false, chunks: [] };
    let running: Dispatcher.DispatchController | undefined;
    let settled = false;
    let bytes = 0;

    const settle = (end: Exchange["end"], error?: unknown) => {
      settled = true;
      signal.removeEventListener("abort", onAbort);
      const result = { ...seen, end, error };
      if (end === "complete") void endOfTurn().then(() => resolve(result));
      else resolve(result);
    };
    const abandon = (end: Exchange["end"]) => {
      settle(end);
      running?.abort(new Error("The request was abandoned."));
    };
    const onAbort = () => abandon("aborted");
    if (signal.aborted) return onAbort();
    signal.addEventListener("abort", onAbort);

    const handler: Dispatcher.DispatchHandler = {
      onRequestStart(controller) {
        running = controller;
        // A connection that opens after the abort must stay unused: the caller was told that nothing left.
        if (settled) return abandon("aborted");
        seen.sent = true;
        onSent?.();
      },
      onResponseStart(_controller, status, headers) {
        if (status < 200) return;
        seen.status = status;
        seen.headers = headers;
        seen.encoding = headers["content-encoding"]?.toString().toLowerCase();
      },
      onResponseData(_controller, chunk) {
        seen.chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > maxBytes) abandon("too_large");
      },
      onResponseEnd: () => settle("complete"),
      onResponseError: (_controller, error) => settle("failed", error),
    };
    agent.dispatch({ ...request, idempotent: false }, handler);
  });
}

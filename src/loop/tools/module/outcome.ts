import { isObject, type Json } from "../../../core/json.js";
import { isPlainObject } from "../../../core/parse-json.js";
import type { Exchange } from "../exchange.js";
import { failed, safeMessage, statusFailure } from "../failures.js";
import { answerOutcome } from "../http/answer.js";
import { dataFromText, MAX_RESPONSE_BYTES } from "../result.js";
import type { ToolOutcome } from "../transport.js";
import { plainJson } from "./plain-json.js";
import { isToolError, type ToolError } from "./tool-error.js";

/** What a function tool returns for a write that the service has accepted, and not yet done. */
export interface Pending {
  "troika/pending": true;
  /** The service's own name for the write, by which it is settled later. */
  ref?: string;
  /** What the model reads. */
  data?: unknown;
}

/** Says that the write is accepted, and not yet done. It is a plain object, so a project needs no package to write one. */
export const pending = ({ ref, data }: Pick<Pending, "ref" | "data"> = {}): Pending => ({
  "troika/pending": true,
  ref,
  data,
});

/** Where HTTP clients put a failed answer: on the error (stripe, PayPal, Adyen), or in its `response` (axios, got). */
interface HttpError {
  response?: HttpError;
  statusCode?: unknown;
  status?: unknown;
  headers?: unknown;
  responseHeaders?: unknown;
  body?: unknown;
  responseBody?: unknown;
  data?: unknown;
  raw?: unknown;
}

export const unexpected = (message: string): ToolOutcome =>
  failed({ code: "TOOL_ERROR", message, ambiguous: true, transient: true });

export async function returnedOutcome(value: unknown, isQuery: boolean, signal: AbortSignal): Promise<ToolOutcome> {
  if (isResponse(value)) return answerOutcome(await readResponse(value), isQuery, signal);
  const data = plainJson(value);
  if (!isObject(data) || data["troika/pending"] !== true) return { ok: true, data };
  const hasRef = typeof data.ref === "string" || typeof data.ref === "number";
  return { ok: true, pending: true, data: data.data ?? null, ...(hasRef && { ref: String(data.ref) }) };
}

export async function thrownOutcome(thrown: unknown): Promise<ToolOutcome> {
  try {
    const said = plainJson(typeof thrown === "object" && thrown && "message" in thrown ? thrown.message : thrown);
    const message = safeMessage(typeof said === "string" ? said : JSON.stringify(said)) || "The tool gave no reason.";
    if (isToolError(thrown)) return declined(thrown, message);
    return (await httpFailure(Object(thrown))) ?? unexpected(message);
  } catch {
    return unexpected("The tool threw a value that cannot be read.");
  }
}

function declined({ data, retryAfterMs }: ToolError, message: string): ToolOutcome {
  const transient = typeof retryAfterMs === "number";
  return failed({
    code: "TOOL_ERROR",
    message,
    ambiguous: false,
    transient,
    ...(data !== undefined && { data: plainJson(data) }),
    ...(transient && Number.isFinite(retryAfterMs) && { retry_after_ms: Math.max(0, Math.ceil(retryAfterMs)) }),
  });
}

async function httpFailure(error: HttpError & { message?: unknown }): Promise<ToolOutcome | undefined> {
  const answer = [error.response, error].find((each) => isFailureStatus(each?.statusCode ?? each?.status));
  if (!answer) return undefined;
  if (isResponse(answer)) return answerOutcome(await readResponse(answer), false, new AbortController().signal);
  const status = Number(answer.statusCode ?? answer.status);
  const failure = statusFailure(status, errorBody(answer), answer.responseHeaders ?? answer.headers);
  if (typeof error.message !== "string" || error.message === "") return failure;
  // Some clients quote the request's URL, whose query may hold a key.
  const said = error.message.replace(/https?:\/\/\S+/gi, "[URL]");
  return { ...failure, message: safeMessage(`${failure.message} ${said}`) };
}

/** An error with a 2xx, as for a body that could not be parsed, follows the deed. */
const isFailureStatus = (status: unknown): boolean =>
  typeof status === "number" && Number.isInteger(status) && status >= 300 && status < 600;

function errorBody({ responseBody, body, data, raw }: HttpError): Json {
  if (isPlainObject(raw)) {
    // The stripe package adds these to the `error` that the service sent.
    const { headers: _headers, statusCode: _statusCode, requestId: _requestId, ...error } = raw;
    return plainJson({ error });
  }
  const said = responseBody ?? body ?? data;
  if (typeof said === "string") return dataFromText(said);
  if (said instanceof Uint8Array) return dataFromText(new TextDecoder().decode(said));
  // A stream leads to its request, and so to the credentials.
  return isPlainObject(said) || Array.isArray(said) ? plainJson(said) : null;
}

/** By its tag, since undici and node-fetch have classes of their own. */
const isResponse = (value: unknown): value is Response => Object.prototype.toString.call(value) === "[object Response]";

async function readResponse({ status, headers, body, bodyUsed }: Response): Promise<Exchange> {
  const seen = { sent: true, status, headers: Object.fromEntries(headers), chunks: [] as Buffer[] };
  let bytes = 0;
  try {
    for await (const chunk of (bodyUsed ? null : body) ?? []) {
      seen.chunks.push(Buffer.from(chunk));
      bytes += chunk.length;
      if (bytes > MAX_RESPONSE_BYTES) return { ...seen, end: "too_large" };
    }
    return { ...seen, end: "complete" };
  } catch (error) {
    return { ...seen, end: "failed", error };
  }
}

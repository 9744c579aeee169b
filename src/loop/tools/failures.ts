import { messageOf } from "../../core/errors.js";
import { isObject, type Json } from "../../core/json.js";
import { retryAfterMs } from "../../core/retry-after.js";
import { startOf } from "./shorten-json.js";
import type { ToolFailure, ToolOutcome } from "./transport.js";

const MAX_MESSAGE_LENGTH = 2000;

/** 408, 460 and 499: a proxy gave up waiting. 409: a request with this key may still be in progress. */
const UNCLEAR_REFUSALS = new Set([408, 409, 460, 499]);
const TRANSIENT_REFUSALS = new Set([408, 409, 429]);
/** Adyen's code for a key that it has already taken. It may come with a 422. */
const ADYEN_DUPLICATE = "704";

type Failed = { ok: false } & ToolFailure;
export type OnLate = (late: Promise<ToolOutcome>) => void;

export const failed = (failure: ToolFailure): Failed => ({ ok: false, ...failure });

export function aborted(signal: AbortSignal, sent: boolean): ToolOutcome {
  const timedOut = signal.reason instanceof DOMException && signal.reason.name === "TimeoutError";
  const message = timedOut ? "The tool did not answer in time." : "The call was stopped before the tool answered.";
  return failed({ code: timedOut ? "TIMEOUT" : "ABORTED", message, ambiguous: sent, transient: timedOut });
}

export function networkFault(cause: string, sent: boolean): Failed {
  const message = sent
    ? `The connection was lost before the service had answered (${cause}).`
    : `The service could not be reached (${cause}).`;
  return failed({ code: sent ? "CONNECTION_LOST" : "UNREACHABLE", message, ambiguous: sent, transient: true });
}

/** Reads a header from a `Headers` or a record, whatever the case of its names. */
export function headerIn(headers: unknown, name: string): string | undefined {
  const holder = Object(headers);
  const value =
    typeof holder.get === "function"
      ? holder.get(name)
      : Object.entries(holder).find(([key]) => key.toLowerCase() === name)?.[1];
  return [value].flat()[0]?.toString();
}

export function statusFailure(status: number, data: Json, headers?: unknown): Failed {
  const header = (name: string) => headerIn(headers, name)?.trim();
  const adyenAdvice = header("transient-error")?.toLowerCase();
  const advice = header("stripe-should-retry")?.toLowerCase() ?? adyenAdvice;
  const isDuplicate =
    status === 422 && (adyenAdvice === "true" || (isObject(data) && data.errorCode === ADYEN_DUPLICATE));
  const refused = status >= 400 && status < 500 && !UNCLEAR_REFUSALS.has(status) && !isDuplicate;
  const wait = retryAfterMs(header);
  return failed({
    code: "HTTP_ERROR",
    message: `The service answered HTTP ${status}${status >= 300 && status < 400 ? ", a redirect, which is not followed" : ""}.`,
    ambiguous: !refused,
    transient:
      advice === "true" || (advice !== "false" && (status >= 500 || TRANSIENT_REFUSALS.has(status) || isDuplicate)),
    status,
    ...(data !== null && { data }),
    ...(wait !== undefined && { retry_after_ms: wait }),
  });
}

/** A thrown message, fit for a model: short, and without the password that a driver's error quotes in its URL. */
export const safeMessage = (thrown: unknown): string =>
  startOf(messageOf(thrown).replace(/:\/\/[^\s/]{1,2000}@/g, "://***@"), MAX_MESSAGE_LENGTH);

/** A network error's code, such as ECONNREFUSED. Its message would show internal addresses. */
export function faultName(error: unknown): string {
  const fault = error instanceof TypeError && error.cause instanceof Error ? error.cause : error;
  return fault instanceof Error && "code" in fault && typeof fault.code === "string" ? fault.code : safeMessage(fault);
}

/** Settles with the work, or at the abort if that comes first. `onLate` then gets work that has left. It must not reject. */
export function untilAborted(
  signal: AbortSignal,
  wasSent: () => boolean,
  work: () => Promise<ToolOutcome>,
  onLate?: OnLate,
): Promise<ToolOutcome> {
  if (signal.aborted) return Promise.resolve(aborted(signal, false));
  return new Promise((resolve) => {
    // The work may itself abort the signal before it has returned its promise.
    let finish: (outcome: ToolOutcome) => void;
    const late = new Promise<ToolOutcome>((settle) => {
      finish = settle;
    });
    const onAbort = () => {
      const sent = wasSent();
      resolve(aborted(signal, sent));
      if (sent) onLate?.(late);
    };
    signal.addEventListener("abort", onAbort, { once: true });
    void work().then((outcome) => {
      finish(outcome);
      signal.removeEventListener("abort", onAbort);
      resolve(outcome);
    });
  });
}

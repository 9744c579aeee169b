// When a write may leave, be sent again, and be taken not to have happened.
import { sha256 } from "../../core/hash.js";
import { DAY_MS } from "../../core/time.js";
import type { ToolPlan } from "../plan/plan.js";
import type { ToolFailure } from "../tools/transport.js";

const MIN_WINDOW_MS = 1000;
const KEY_LIFE_MS = 3_600_000;
const CLOCK_SKEW_MS = 60_000;
/** Longer than the usual gateways and clients wait for a payment service. */
const DEFAULT_WAIT_MS = 120_000;
const FIRST_BACKOFF_MS = 250;
/** A gateway gave up, or the service is at work on the key. Its own 500 or 503 ends an attempt. */
const UNFINISHED_STATUSES = new Set([408, 409, 460, 499, 502, 504]);

/**
 * A slow commit or a frozen process can hold a write back after its intent. Past this long it must stay unsent, or
 * whoever reads the journal could never know when it is over.
 */
export const sendWindowMs = (tool: ToolPlan): number => Math.max(tool.timeout_ms, MIN_WINDOW_MS);

/** From an attempt's intent until it has left and had its time. */
export const attemptMs = (tool: ToolPlan): number => sendWindowMs(tool) + tool.timeout_ms;

/** For how long a service may go on with an attempt that was cut off. */
export const lingerMs = (tool: ToolPlan): number => tool.reconcile?.wait_ms ?? DEFAULT_WAIT_MS;

const silenceMs = (tool: ToolPlan): number => Math.max(lingerMs(tool), attemptMs(tool));

/** How often the ledger is told that an attempt past its timeout is still waited for. */
export const noteEveryMs = (tool: ToolPlan): number => silenceMs(tool) / 4;

/** From the last word of an attempt until it is over. Its process may have died just before the next word was due. */
export const quietAfterMs = (tool: ToolPlan): number => tool.timeout_ms + noteEveryMs(tool) + silenceMs(tool);

/** Until a pending write is overdue. One that began in the future has no known age, and a person had better look now. */
export const pendingLeftMs = (tool: ToolPlan, beganAt: number, now: number): number =>
  now < beganAt - CLOCK_SKEW_MS ? 0 : beganAt + (tool.pending_ttl_ms ?? DAY_MS) - now;

/** Services forget keys, and a resend would then be a second write. After a step back of the clock, its age is not known. */
export const isKeyHonoured = (tool: ToolPlan, firstAt: number, at: number): boolean =>
  tool.idempotent && tool.max_retries > 0 && at >= firstAt - CLOCK_SKEW_MS && at <= firstAt + KEY_LIFE_MS;

/** The attempt ended with no word from the service itself, which may still be working on it. */
export function isCutOff({ code, status, ambiguous, transient }: ToolFailure): boolean {
  if (!ambiguous || code === "UNCLEAR") return false;
  if (code === "HTTP_ERROR") return status !== undefined && (UNFINISHED_STATUSES.has(status) || status >= 520);
  return transient || code !== "TOOL_ERROR";
}

/** It doubles with each try, and is spread by the key so that writes which failed together do not return together. */
export function backoffMs(key: string, tries: number, mostMs: number): number {
  const spread = Number.parseInt(sha256(`${key} ${tries}`).slice(0, 2), 16) / 1024;
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** (tries - 1), mostMs) * (1 - spread));
}

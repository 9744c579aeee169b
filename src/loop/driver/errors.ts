import { TroikaError } from "../../core/errors.js";

export const notFound = (what: "session" | "run"): TroikaError =>
  new TroikaError("NOT_FOUND", {
    message: `There is no such ${what}.`,
    hint: `Check the id. A ${what} belongs to the source and the user that began it.`,
  });

export const unavailable = (message: string, cause?: unknown): TroikaError =>
  new TroikaError("SERVICE_UNAVAILABLE", {
    message,
    hint: "Send the request again with the same Idempotency-Key: it gets the first one's answer, if there is one.",
    retryAfterMs: 1000,
    cause,
  });

/** The session is another worker's now, or is erased. Nothing is left to do here, and nothing is at fault. */
export function isLost(error: unknown): boolean {
  if (!(error instanceof TroikaError)) return false;
  return error.code === "CONFLICT" || error.code === "NOT_FOUND" || isLost(error.cause);
}

import { createHmac } from "node:crypto";
import { withTimeout } from "../timeout.js";
import { basicAuthorization, exchange, type HttpRequest, sharedPool } from "../tools/exchange.js";
import { faultName } from "../tools/failures.js";
import { SECRET_PREFIX, type WebhookConfig } from "./config.js";

const TIMEOUT_MS = 10_000;
/** Only the status counts. A short body is read so that the connection can be used again. */
const MAX_ANSWER_BYTES = 64 * 1024;

interface WebhookMessage {
  /** The same on every attempt, so that the receiver can drop a repeat. */
  id: string;
  body: string;
}

/** One attempt, which only a 2xx completes. Never rejects. */
export async function sendWebhook(
  config: WebhookConfig,
  message: WebhookMessage,
  signal: AbortSignal,
): Promise<{ delivered: true } | { delivered: false; reason: string }> {
  const undelivered = (reason: string) => ({ delivered: false as const, reason });
  try {
    const request = signedRequest(config, message);
    const { status, end, error } = await withTimeout(TIMEOUT_MS, signal, async (limited) =>
      exchange(await sharedPool(), request, limited, MAX_ANSWER_BYTES),
    );
    if (status !== undefined) {
      return status < 300 ? { delivered: true } : undelivered(`The receiver answered HTTP ${status}.`);
    }
    if (end !== "aborted") return undelivered(`The connection failed (${faultName(error)}).`);
    return undelivered(signal.aborted ? "The attempt was stopped." : `No answer came in ${TIMEOUT_MS / 1000} s.`);
  } catch (error) {
    return undelivered(`The request could not be made (${faultName(error)}).`);
  }
}

function signedRequest({ url: address, secret }: WebhookConfig, { id, body }: WebhookMessage): HttpRequest {
  const url = new URL(address);
  const key = secret.startsWith(SECRET_PREFIX) ? Buffer.from(secret.slice(SECRET_PREFIX.length), "base64") : secret;
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "user-agent": "troika",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
    ...basicAuthorization(url),
  };
  return { origin: url.origin, path: url.pathname + url.search, method: "POST", headers, body };
}

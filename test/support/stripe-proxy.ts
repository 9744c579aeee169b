import Stripe from "stripe";
import type { Localstripe } from "./localstripe.js";
import { reply, type ServiceCall } from "./mock-service.js";
import { faultyService } from "./payment-mocks.js";

export const WEBHOOK_SECRET = "whsec_loopback";

type Answer = ReturnType<typeof reply>;

export const stripeError = (status: number, error: object, headers = {}) =>
  reply(status, { error: { type: "invalid_request_error", message: "Refused.", ...error } }, headers);

const stands = ({ status }: Stripe.Refund) => status !== "failed" && status !== "canceled";

/** localstripe's charges lack two of today's fields, and count refunds that failed. */
function modern(_key: string, value) {
  if (value?.object !== "charge") return value;
  const { refunds, ...charge } = value;
  const amount_refunded = refunds.data.filter(stands).reduce((sum, { amount }) => sum + amount, 0);
  const amount_captured = charge.captured && charge.paid ? charge.amount : 0;
  return { ...charge, amount_refunded, amount_captured, disputed: false };
}

/**
 * A network that fails on demand, in front of localstripe, for one test. It also adds what Stripe documents and
 * localstripe lacks: idempotency keys, refunds that are pending or fail, and their events.
 */
export async function stripeProxy({ url, api }: Localstripe) {
  const keys = new Map<string, { request: string; answer?: Answer }>();
  /** How the next refunds begin: with this status, with this refusal, or made but answered with a 500. */
  const nextRefunds: ("pending" | "requires_action" | "failed" | "crash" | Answer)[] = [];
  const setStatus = (id: string, status: string) => api.refunds.update(id, { status } as object);

  async function forward({ method, path, headers, text }: ServiceCall): Promise<Answer> {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: headers.authorization ?? "", "content-type": "application/x-www-form-urlencoded" },
      body: text || undefined,
    });
    return reply(response.status, JSON.parse(await response.text(), modern));
  }

  async function execute(call: ServiceCall): Promise<Answer> {
    const isRefund = call.path === "/v1/refunds";
    const next = isRefund ? nextRefunds.shift() : undefined;
    if (typeof next === "object") return next;
    const answer = await forward(call);
    if (!next || answer.status !== 200) return answer;
    if (next === "crash") return stripeError(500, { type: "api_error" }, { "stripe-should-retry": "false" });
    return reply(200, await setStatus((answer.body as Stripe.Refund).id, next));
  }

  async function post(call: ServiceCall, during?: Promise<unknown>): Promise<Answer> {
    // localstripe would also take JSON.
    if (!call.headers["content-type"]?.startsWith("application/x-www-form-urlencoded")) return stripeError(400, {});
    const key = call.headers["idempotency-key"] as string | undefined;
    if (key === undefined) return execute(call);
    if (key.length > 255) return stripeError(400, {});
    const request = `${call.path} ${call.text}`;
    const first = keys.get(key);
    if (first && first.request !== request) return stripeError(400, { type: "idempotency_error" });
    if (first) return first.answer ?? stripeError(409, { code: "idempotency_key_in_use" });
    keys.set(key, { request });
    await during;
    const answer = await execute(call);
    keys.set(key, { request, answer });
    return answer;
  }

  return {
    ...(await faultyService((call, during) => (call.method === "POST" ? post(call, during) : forward(call)))),
    nextRefunds,
    /** Changes a refund in localstripe's records, and gives the event that Stripe would send. */
    async conclude(id: string, status: "succeeded" | "failed" | "canceled") {
      return refundEvent(status === "failed" ? "refund.failed" : "refund.updated", await setStatus(id, status));
    },
  };
}

export const refundEvent = (type: string, refund: object) =>
  JSON.stringify({ id: `evt_${crypto.randomUUID()}`, object: "event", type, data: { object: refund } });

/** Signs an event as Stripe does, and gives the receiver's status. */
export async function deliver(url: string, payload: string, signing: { secret?: string; timestamp?: number } = {}) {
  const signature = Stripe.webhooks.generateTestHeaderString({ payload, secret: WEBHOOK_SECRET, ...signing });
  return (await fetch(url, { method: "POST", headers: { "stripe-signature": signature }, body: payload })).status;
}

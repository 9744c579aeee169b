import { z } from "zod";
import { mockService, RESET, reply, type ServiceCall } from "./mock-service.js";

type Answer = ReturnType<typeof reply>;
/** Stands between a POST and a service. `send` delivers it, perhaps late, twice or never. It works until `during` ends. */
export type Fault = (send: (during?: Promise<unknown>) => Promise<Answer>) => unknown;

export const dropRequest: Fault = () => RESET;
export const dropAnswer: Fault = (send) => send().then(() => RESET);
export const deliverTwice: Fault = (send) => send().then(() => send());

/** The connection breaks while the service still works on the request. It ends only after a repeat has come. */
export function overtaken(): Fault[] {
  let finish = () => {};
  const during = new Promise<void>((resolve) => (finish = resolve));
  return [
    (send) => {
      void send(during);
      return RESET;
    },
    (send) => send().finally(finish),
  ];
}

/** A mock service whose POSTs each meet the next of `faults`. */
export async function faultyService(handle: (call: ServiceCall, during?: Promise<unknown>) => Promise<Answer>) {
  const faults: Fault[] = [];
  /** The service's own answers to POSTs, whether or not they arrived. */
  const statuses: number[] = [];
  const service = await mockService((call) => {
    if (call.method !== "POST") return handle(call);
    const fault = faults.shift() ?? ((send) => send());
    return fault(async (during) => {
      const answer = await handle(call, during);
      statuses.push(answer.status);
      return answer;
    });
  });
  return { ...service, faults, statuses };
}

const isJson = ({ headers }: ServiceCall) => headers["content-type"]?.startsWith("application/json");

const adyenRequest = z.strictObject({
  merchantAccount: z.literal("Shop"),
  amount: z.strictObject({ value: z.int().positive(), currency: z.string().length(3) }),
  reference: z.string().max(80).optional(),
});

/** The refunds of Adyen's Checkout API. It has one payment, PAY1, and takes any refund: only a webhook says how it went. */
export async function mockAdyen(inFlightStatus: 409 | 422 = 409) {
  const refunds: (z.infer<typeof adyenRequest> & { pspReference: string })[] = [];
  const keys = new Map<unknown, Answer | undefined>();
  const error = (status: number, errorCode: string, headers = {}) =>
    reply(status, { status, errorCode, message: "Refused.", errorType: "validation" }, headers);

  const service = await faultyService(async (call, during) => {
    if (call.headers["x-api-key"] !== "adyen-key") return error(401, "000");
    if (call.method !== "POST" || call.path !== "/v71/payments/PAY1/refunds") return error(422, "167");
    const { data: request } = adyenRequest.safeParse(call.body);
    const key = call.headers["idempotency-key"];
    if (!request || !isJson(call) || (key?.length ?? 0) > 64) return error(400, "702");
    if (key && keys.has(key)) return keys.get(key) ?? error(inFlightStatus, "704", { "transient-error": "true" });
    keys.set(key, undefined);
    await during;
    const refund = { ...request, pspReference: `REFUND${String(refunds.length + 1).padStart(10, "0")}` };
    refunds.push(refund);
    const answer = reply(201, { ...refund, paymentPspReference: "PAY1", status: "received" });
    keys.set(key, answer);
    return answer;
  });

  /** A NotificationRequestItem about the latest refund. */
  function event(eventCode: string, success: string) {
    const { amount, pspReference, reference } = refunds.at(-1);
    return { eventCode, success, amount, pspReference, merchantReference: reference, originalReference: "PAY1" };
  }
  return { ...service, refunds, event };
}

const paypalRequest = z.strictObject({
  amount: z.strictObject({ value: z.string().regex(/^(\d+|\d*\.\d+)$/), currency_code: z.string().length(3) }),
  custom_id: z.string().min(1).max(127).optional(),
});

/** The refunds of PayPal's Payments v2. It has one capture, PAY1, of 100.00 EUR. */
export async function mockPayPal() {
  const refunds: (z.infer<typeof paypalRequest> & { id: string; status: string })[] = [];
  const keys = new Map<unknown, (typeof refunds)[number] | undefined>();
  /** The statuses that the next refunds begin with. */
  const nextRefunds: string[] = [];
  const NAMES = { 400: "INVALID_REQUEST", 401: "AUTHENTICATION_FAILURE", 404: "RESOURCE_NOT_FOUND" };
  const error = (status: number, issue: string) =>
    reply(status, {
      name: { ...NAMES, 409: "RESOURCE_CONFLICT", 422: "UNPROCESSABLE_ENTITY" }[status],
      details: [{ issue }],
    });
  const minimal = ({ id, status }) => reply(201, { id, status, links: [] });

  const service = await faultyService(async (call, during) => {
    if (call.headers.authorization !== `Basic ${btoa("client:secret")}`) return error(401, "INVALID_ACCOUNT_STATUS");
    const shown = refunds.find(({ id }) => call.method === "GET" && call.path === `/v2/payments/refunds/${id}`);
    if (shown) return reply(200, shown);
    if (call.method !== "POST" || call.path !== "/v2/payments/captures/PAY1/refund") {
      return error(404, "INVALID_RESOURCE_ID");
    }
    const { data: request } = paypalRequest.safeParse(call.body);
    const key = call.headers["paypal-request-id"];
    if (!request || !isJson(call) || (key?.length ?? 0) > 38) return error(400, "INVALID_PARAMETER_SYNTAX");
    if (key && keys.has(key))
      return keys.get(key) ? minimal(keys.get(key)) : error(409, "PREVIOUS_REQUEST_IN_PROGRESS");
    if (request.amount.currency_code !== "EUR") return error(422, "REFUND_CAPTURE_CURRENCY_MISMATCH");
    const standing = [request, ...refunds.filter(({ status }) => status === "COMPLETED" || status === "PENDING")];
    if (standing.reduce((sum, { amount }) => sum + Number(amount.value), 0) > 100) {
      return error(422, "REFUND_AMOUNT_EXCEEDED");
    }
    keys.set(key, undefined);
    await during;
    const refund = { ...request, id: `REFUND${refunds.length + 1}`, status: nextRefunds.shift() ?? "COMPLETED" };
    refunds.push(refund);
    keys.set(key, refund);
    return minimal(refund);
  });

  /** Ends the latest refund, and gives the event that says so. */
  function conclude(status: "COMPLETED" | "FAILED") {
    const resource = { ...Object.assign(refunds.at(-1), { status }) };
    const event_type = status === "FAILED" ? "PAYMENT.REFUND.FAILED" : "PAYMENT.CAPTURE.REFUNDED";
    return { event_type, resource_type: "refund", resource };
  }
  return { ...service, refunds, nextRefunds, conclude };
}

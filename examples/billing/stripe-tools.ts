// The tools of troika.yaml, through the `stripe` package. Each is found by its name.
// Its errors need no catching: they carry the HTTP status, by which Troika judges them.
import Stripe from "stripe";
import type { ToolContext } from "troika-runtime";
import { setting } from "./settings.mjs";

const { protocol, hostname, port } = new URL(setting("STRIPE_URL"));
const isPlain = protocol === "http:";
const stripe = new Stripe(setting("STRIPE_KEY"), {
  protocol: isPlain ? "http" : "https",
  host: hostname,
  port: port || (isPlain ? 80 : 443),
  // Troika must see each attempt, or the refusal of a resend would hide that the first one paid.
  // The default client resends after a reset even when retries are off, and this one does not.
  httpClient: Stripe.createFetchHttpClient(),
  maxNetworkRetries: 0,
  telemetry: false,
});

/** Without a customer, Stripe would list everyone's. */
function customerOf({ userId }: ToolContext): string {
  if (!userId) throw new Error("This tool needs `auth_required: true`.");
  return userId;
}

export const list_charges = ({ starting_after }: { starting_after?: string }, context: ToolContext) =>
  stripe.charges.list({ customer: customerOf(context), limit: 10, starting_after });

export const get_charge = ({ charge }: { charge: string }) => stripe.charges.retrieve(charge);

export const list_subscriptions = (_args: object, context: ToolContext) =>
  stripe.subscriptions.list({ customer: customerOf(context), limit: 20 });

export const get_subscription = ({ subscription }: { subscription: string }) =>
  stripe.subscriptions.retrieve(subscription);

export const list_refunds = ({ charge }: { charge: string }) => stripe.refunds.list({ charge, limit: 100 });

export const refund = ({ charge, amount }: { charge: string; amount: number }, { idempotencyKey }: ToolContext) =>
  stripe.refunds.create({ charge, amount, metadata: { troika_key: idempotencyKey } }, { idempotencyKey });

export const cancel_subscription = ({ subscription }: { subscription: string }, { idempotencyKey }: ToolContext) =>
  stripe.subscriptions.update(subscription, { cancel_at_period_end: true }, { idempotencyKey });

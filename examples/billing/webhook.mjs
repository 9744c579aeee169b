// Receives Stripe's events, and tells Troika how each of its refunds ended: node webhook.mjs
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import Stripe from "stripe";
import { setting } from "./settings.mjs";

const SECRET = setting("STRIPE_WEBHOOK_SECRET");
const SETTLE_KEY = setting("SETTLE_KEY");
const TROIKA_URL = setting("TROIKA_URL", "http://127.0.0.1:8080");
const MAX_BYTES = 1_000_000;
const OUTCOMES = { succeeded: "applied", failed: "failed", canceled: "failed" };

/** Gives the status to answer with. Stripe sends an event again until it gets a 2xx. */
async function receive(request) {
  if (!(Number(request.headers["content-length"]) <= MAX_BYTES)) return 413;
  let event;
  try {
    event = Stripe.webhooks.constructEvent(await buffer(request), request.headers["stripe-signature"], SECRET);
  } catch (error) {
    console.error(`Refused an event: ${error.message}`);
    return 400;
  }
  const { object, status, metadata } = event.data?.object ?? {};
  // A refund without a key was made elsewhere, such as in the Dashboard.
  if (object !== "refund" || !metadata?.troika_key || !OUTCOMES[status]) return 204;

  // By key and not by id: if the refund's answer was lost, Troika has never seen its id.
  const response = await fetch(`${TROIKA_URL}/v1/writes/settle`, {
    method: "POST",
    headers: { authorization: `Bearer ${SETTLE_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ tool: "refund", ref: metadata.troika_key, status: OUTCOMES[status] }),
    signal: AbortSignal.timeout(10_000),
  });
  const answer = await response.text();
  if (!response.ok) throw new Error(`Troika answered ${response.status}: ${answer}`);
  return 204;
}

const server = createServer(async (request, response) => {
  const status = await receive(request).catch((error) => {
    console.error(`Could not settle a refund: ${error.message}`);
    return 502;
  });
  response.writeHead(status).end();
});
server.listen(Number(setting("WEBHOOK_PORT", "4242")), "127.0.0.1", () =>
  console.log(`Listening on http://127.0.0.1:${server.address().port}`),
);

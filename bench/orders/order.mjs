// Made-up orders, the same in Node and in k6.
const START = Date.UTC(2025, 0, 1);
/** A million orders then lie within the rules' window of 30 days. */
const APART_MS = 2000;
const COUNTRIES = ["US", "GB", "DE", "FR", "JP", "BR", "IN", "CA"];
const BROWSERS = ["Chrome", "Safari", "Firefox", "Edge"];
const HOT_USERS = 1000;

const HOT_DEVICE = "D-hot";
/** The rules of the benchmark give an order with this method to the model, if the agent has one. */
export const UNCLEAR_METHOD = "voucher";

/** From 0 up to 1, by the arguments alone. */
function random(n, salt) {
  let x = Math.imul(n + 1, 0x9e3779b1) ^ Math.imul(salt, 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 16), 0x7feb352d);
  x = Math.imul(x ^ (x >>> 15), 0x846ca68b);
  return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
}

/**
 * Users grow with the store, one to five orders, so that an order meets as much history of its own at any size.
 * One user in 25 shares a device. A hot order comes from one device, which a thousand users of its own share.
 */
export function orderAt(n, { isHot = false, isUnclear = false } = {}) {
  const user = Math.floor(random(n, 1) * (isHot ? HOT_USERS : n / 5 + 1));
  const country = COUNTRIES[user % COUNTRIES.length];
  return {
    order_id: `ORD${String(n).padStart(8, "0")}`,
    user_id: `${isHot ? "H" : "U"}${user}`,
    device_id: isHot ? HOT_DEVICE : `D${user % 25 === 0 ? user + 1 : user}`,
    amount: Math.round((1500 + 10_000 * random(user, 2)) * (0.5 + random(n, 3))) / 100,
    created_at: new Date(START + APART_MS * n).toISOString(),
    signup_time: new Date(START - 86_400_000 * (1 + (user % 700))).toISOString(),
    ip: `10.${user % 251}.${user % 241}.${user % 239}`,
    ip_country: country,
    ip_is_proxy: random(n, 4) < 0.02,
    billing_country: country,
    payment_method: isUnclear ? UNCLEAR_METHOD : random(n, 5) < 0.8 ? "card" : "transfer",
    browser: BROWSERS[user % BROWSERS.length],
  };
}

/** Of the stored orders, a tenth are hot, and one in 500 of the others is labelled as fraud. */
export function storedOrderAt(n) {
  const isHot = n % 10 === 0;
  return { ...orderAt(n, { isHot }), label: !isHot && random(n, 6) < 0.002 ? 1 : 0 };
}

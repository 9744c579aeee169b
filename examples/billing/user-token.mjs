// Prints a token for a Stripe customer, as your own sign-in would: node user-token.mjs cus_123
import { createHmac } from "node:crypto";
import { setting } from "./settings.mjs";

const [sub] = process.argv.slice(2);
if (!sub) {
  console.error("Name a customer, as in: node user-token.mjs cus_123");
  process.exit(2);
}

const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const exp = Math.floor(Date.now() / 1000) + 86_400;
const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ sub, exp })}`;
console.log(`${signed}.${createHmac("sha256", setting("JWT_KEY")).update(signed).digest("base64url")}`);

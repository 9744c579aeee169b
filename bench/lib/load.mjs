import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { KEY } from "./processes.mjs";

/** Gives a function that posts one request, and rejects unless the answer is 200. */
export function clientOf({ url }, connections) {
  const pool = new Pool(url, { connections });
  async function invoke(body, idempotencyKey) {
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json" };
    if (idempotencyKey) headers["idempotency-key"] = idempotencyKey;
    const response = await pool.request({
      path: "/v1/agent/invoke",
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.body.text();
    if (response.statusCode !== 200) throw new Error(`The server answered ${response.statusCode}: ${text}`);
    return JSON.parse(text);
  }
  return { invoke, close: () => pool.destroy() };
}

/**
 * Keeps so many requests under way, for the warm-up and then for each round. A round ends only when its requests have,
 * so that its CPU time and its count belong together. One wrong answer fails the whole. `send` gets its sender's number.
 */
export async function closedLoop(server, send, { connections, warmup, rounds, seconds }) {
  async function round(length) {
    const [began, cpuBefore] = [performance.now(), server.cpuMs()];
    let runs = 0;
    async function keepSending(_, sender) {
      for (; performance.now() - began < length * 1000; runs++) await send(sender);
    }
    await Promise.all(Array.from({ length: connections }, keepSending));
    return { runs, cpuMs: (server.cpuMs() - cpuBefore) / runs, rate: (1000 * runs) / (performance.now() - began) };
  }
  let total = warmup > 0 ? (await round(warmup)).runs : 0;
  const measured = [];
  while (measured.length < rounds) measured.push(await round(seconds));
  for (const { runs } of measured) total += runs;
  return { total, cpuMs: measured.map(({ cpuMs }) => cpuMs), rate: measured.map(({ rate }) => rate) };
}

/** False if the condition has not come true in so many seconds. */
export async function waitFor(condition, seconds) {
  const giveUpAt = performance.now() + seconds * 1000;
  while (!condition() && performance.now() < giveUpAt) await sleep(20);
  return condition();
}

// The fraud example with 100 rules, and a store of orders for it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, createWriteStream, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { parse, stringify } from "yaml";
import { heapOf, inRepo, KEY, runToEnd, startTroika, TROIKA } from "../lib/processes.mjs";
import { tell } from "../lib/report.mjs";
import { orderAt, storedOrderAt, UNCLEAR_METHOD } from "./order.mjs";

const RULES = 100;
const COMMAND_HEAP_MB = 256;
const ENV = { GATEWAY_KEY: KEY, LEAD_KEY: `${KEY}-and-its-operator` };

const CONDITIONS = [
  (n) => `input.amount > ${150 + 5 * n} && input.payment_method == "transfer"`,
  (n) => `input.ip_country != input.billing_country && input.amount > ${10 * n}`,
  (n) => `device.count_orders_3h > ${2 + n} && (hour_of_day < 6 || input.ip_is_proxy)`,
  (n) => `user.usual_amount > 0 && input.amount > ${1.6 + n / 10} * user.usual_amount`,
  (n) => `device.accounts > ${1 + n} && input.billing_country in ["BR", "IN", "US"]`,
];

const example = (name) => parse(readFileSync(inRepo(`examples/fraud/${name}`), "utf8"), { merge: true });

export function writeProject(dir, store, editRules) {
  cpSync(inRepo("examples/fraud"), dir, { recursive: true, filter: (path) => !/\.(troika|env)$/.test(path) });
  const { tests: _tests, ...rules } = example("rules.yaml");
  for (let n = 0; rules.rules.length < RULES; n++)
    rules.rules.push({ name: `rule_${n}`, condition: CONDITIONS[n % CONDITIONS.length](n), action: "risk_score += 1" });
  // So that the sender sets the share of orders that go to the model.
  rules.decide = [
    {
      when: `input.payment_method == "${UNCLEAR_METHOD}"`,
      decision: "review",
      ask_model: ["approve", "review", "decline"],
    },
    ...rules.decide.map(({ ask_model: _choices, ...band }) => band),
  ];
  editRules?.(rules);
  // Replicas share the key that signs the journal.
  const project = { ...example("troika.yaml"), ...(store && { store, audit: { key: "5e".repeat(32) } }) };
  Object.assign(project.sources["payment-gateway"], { rate: 100_000, burst: 100_000 });
  writeFileSync(`${dir}/rules.yaml`, stringify(rules));
  writeFileSync(`${dir}/troika.yaml`, stringify(project));
}

export const troika = (dir, ...args) =>
  runToEnd(process.execPath, [TROIKA, ...args, "--json"], {
    env: { ...ENV, ...heapOf(COMMAND_HEAP_MB) },
    log: `${dir}/command.log`,
  });

export const serveOrders = (dir, env, ...flags) => startTroika(dir, { ...ENV, ...env }, ...flags);

/** How many orders a project's store has been sent, which is the number of the next. */
export const countOf = (dir) => (existsSync(`${dir}/count`) ? Number(readFileSync(`${dir}/count`, "utf8")) : 0);
export const setCount = (dir, count) => writeFileSync(`${dir}/count`, String(count));

export async function sendOrder(client, input) {
  const answer = await client.invoke({ agent: "fraud", input }, input.order_id);
  // A fallback is an answer too, but not the one that is being measured.
  assert.equal(answer.status, "completed");
  return answer;
}

/** How many orders, from this one on, have their decision in a server's store. */
export async function journaledSince({ url }, first) {
  const headers = { authorization: `Bearer ${ENV.LEAD_KEY}` };
  const response = await fetch(`${url}/v1/admin/overview?from=${orderAt(first).created_at}`, { headers });
  if (!response.ok) throw new Error(`The overview gave ${response.status}: ${await response.text()}`);
  return Object.values((await response.json()).decided_by).reduce((sum, runs) => sum + runs, 0);
}

/** Sends further orders through `troika run`, up to so many in all. */
export async function fill(dir, count, ...flags) {
  const file = `${dir}/orders.jsonl`;
  function* lines() {
    for (let n = countOf(dir); n < count; n++) yield `${JSON.stringify(storedOrderAt(n))}\n`;
  }
  await pipeline(lines(), createWriteStream(file));
  const labels = ["--label", "label", "--label-delay", "1h"];
  const result = await troika(dir, "run", dir, file, "--agent", "fraud", "--key", "order_id", ...labels, ...flags);
  rmSync(file);
  setCount(dir, count);
  return result;
}

/** A project with so many stored orders. One that an earlier run left in `stores` is used again. */
export async function projectWith(count, { stores, decided }, { name = `orders-${count}`, store } = {}) {
  const dir = `${stores}/${name}`;
  writeProject(dir, store);
  if (countOf(dir) < count) tell(`Storing ${count} orders in ${dir}`);
  const history = Math.round(count * (1 - decided));
  if (countOf(dir) < history) await fill(dir, history, "--history-only");
  if (countOf(dir) < count) await fill(dir, count);
  return dir;
}

/**
 * Each case gets a copy, since the orders that one adds would push the next one's history out of its window.
 * The copy is in the page cache, as a serving machine's store is, and the original is not.
 */
export async function copyWith(count, options) {
  const dir = `${options.scratch}/copy-${count}`;
  rmSync(dir, { recursive: true, force: true });
  const stored = await projectWith(count, options);
  cpSync(stored, dir, { recursive: true, filter: (path) => !path.endsWith("troika.db") });
  const [from, to] = [stored, dir].map((each) => `${each}/.troika/troika.db`);
  execFileSync("dd", [`if=${from}`, `of=${to}`, "bs=64K", "iflag=nocache", "conv=fsync", "status=none"]);
  return dir;
}

// What indexing, a backtest's reads and erasure cost at a hub, at two sizes, and how long they keep a decision waiting.
// npm run build && node bench/upkeep.mjs [ORDERS] [sqlite|postgres]
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readPast } from "../dist/graph/events/past.js";
import { auditStoreOn, graphStoreOn } from "../dist/runtime/ports.js";
import { openPostgres } from "../dist/storage/postgres/postgres.js";
import { openSqlite } from "../dist/storage/sqlite/sqlite.js";
import { startPostgres } from "./orders/postgres.mjs";

const [ORDERS, STORE] = [Number(process.argv[2] ?? 5000), process.argv[3] ?? "sqlite"];
if (!(Number.isInteger(ORDERS) && ORDERS > 0 && ["sqlite", "postgres"].includes(STORE))) {
  console.error("Give a number of orders, and sqlite or postgres.");
  process.exit(2);
}
const PAGE = 200;
const ERASED_AT_ONCE = 25;
const DECISION_EVERY_MS = 50;
const DAY_MS = 86_400_000;

const feature = (kind, rest) => ({ entity: "device", kind, windowMs: 10 * DAY_MS, excludeCurrent: false, ...rest });
const FEATURES = [feature("sum", { of: "input.amount" }), feature("distinct", { ofEntity: "user" })];

function needsOf(weight, more = {}) {
  const sources = { user: "input.user", device: "input.device", ...more };
  const links = { uses: { source: "user", target: "device", weight } };
  return { entities: { fraud: sources }, lists: {}, links: { fraud: { sources, links } } };
}

/** Each is another user's, within 30 days and in no order of time. */
function order(n, features, device = "hub") {
  const input = { user: `U${n}`, device, ip: `A${n % 999}`, amount: ((n * 104_729) % 50_000) / 100 };
  const event = {
    subgraph: "fraud",
    key: `order-${n}`,
    time: (n * 1_601_944_099) % (30 * DAY_MS),
    entities: {},
    input,
  };
  return { events: [{ event, features }], lookups: [] };
}

async function inPages(count, size, work) {
  for (let from = 0; from < count; from += size) {
    await work(Array.from({ length: Math.min(size, count - from) }, (_, n) => from + n));
  }
}

async function open() {
  if (STORE === "postgres") {
    const server = await startPostgres();
    return { database: await openPostgres(server.url), serverCpuMs: server.cpuMs, remove: server.stop };
  }
  const folder = mkdtempSync(join(tmpdir(), "troika-bench-"));
  const remove = () => rmSync(folder, { recursive: true });
  return { database: await openSqlite(join(folder, "store.db")), serverCpuMs: () => 0, remove };
}

async function measure(count) {
  const { database, serverCpuMs, remove } = await open();
  const [graph, audit] = [graphStoreOn(database), auditStoreOn(database)];
  const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000 + serverCpuMs();
  const results = {};
  let next = count;

  /** Meanwhile, orders come from other devices. Their CPU time is counted too. */
  async function timed(name, work) {
    const waits = [];
    const start = cpuMs();
    let isOver = false;
    const deciding = async () => {
      for (; !isOver; await sleep(DECISION_EVERY_MS)) {
        const began = performance.now();
        await graph.record(order(next, FEATURES, `D${next++}`));
        waits.push(performance.now() - began);
      }
    };
    await Promise.all([work().finally(() => (isOver = true)), deciding()]);
    waits.sort((a, b) => a - b);
    results[name] = { cpuMs: cpuMs() - start, medianMs: waits[waits.length >> 1], longestMs: waits.at(-1) };
  }

  await graph.prepare(needsOf("1"));
  const positions = [];
  await inPages(count, PAGE, async (page) => {
    for (const { asOf } of await Promise.all(page.map((n) => graph.record(order(n, []))))) positions.push(asOf);
  });
  await timed("nothing, for 2 s", () => sleep(2000));
  await timed("index a new entity type", () => graph.prepare({ ...needsOf("1", { ip: "input.ip" }), links: {} }));
  await timed("replace a changed link", () => graph.prepare(needsOf("0.5")));
  await timed("build two series", () => graph.record(order(next++, FEATURES)));
  const pastOf = (n) => ({ query: order(n, FEATURES), asOf: positions[n] });
  await timed("read each order's past", () =>
    inPages(count, PAGE, (page) => readPast(database.transact, page.map(pastOf))),
  );
  await timed("erase every user", () =>
    inPages(count, ERASED_AT_ONCE, async (page) => {
      await audit.eraseUnheldEvents(page.map((n) => `order-${n}`));
      // The hub stays in use, so its series must stay too.
      await graph.record(order(next++, FEATURES));
    }),
  );
  await database.close();
  await remove();
  return results;
}

const [few, many] = [await measure(ORDERS), await measure(4 * ORDERS)];
console.log(`| On ${STORE} | CPU ms, ${ORDERS} | CPU ms, ${4 * ORDERS} | Ratio | A decision's ms: median | Longest |`);
console.log("|---|---|---|---|---|---|");
for (const [name, { cpuMs, medianMs, longestMs }] of Object.entries(many)) {
  const ratio = (cpuMs / few[name].cpuMs).toFixed(1);
  const cells = [few[name].cpuMs, cpuMs, ratio, medianMs, longestMs];
  console.log(`| ${name} | ${cells.map((cell) => cell.toFixed?.(0) ?? cell).join(" | ")} |`);
}
console.log(`${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);

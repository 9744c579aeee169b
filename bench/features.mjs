// Times the recording of an order with five features. Run it with: npm run build && node bench/features.mjs [ORDERS]
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { graphStoreOn } from "../dist/runtime/ports.js";
import { openSqlite } from "../dist/storage/sqlite/sqlite.js";

const ORDERS = Number(process.argv[2] ?? 100_000);
const BATCH = 200;
const ROUNDS = 11;
const DAY_MS = 86_400_000;
const START = Date.UTC(2025, 0, 1);

const feature = (entity, kind, days, rest) => ({
  entity,
  kind,
  windowMs: days * DAY_MS,
  excludeCurrent: false,
  ...rest,
});
const features = [
  feature("device", "count", 1 / 8),
  feature("device", "distinct", 30, { ofEntity: "user" }),
  feature("device", "sum", 30, { of: "input.amount" }),
  feature("device", "count", 7, { label: "fraud" }),
  feature("user", "avg", 30, { of: "input.amount", excludeCurrent: true }),
];

/** ORDERS orders take 30 days, and each user makes five of them. */
function order(n, { device, place }, asked = features) {
  const input = { user: `U${(n * 7919) % (ORDERS / 5)}`, device, amount: ((n * 104_729) % 50_000) / 100 };
  const time = START + Math.floor((place * 30 * DAY_MS) / ORDERS);
  const event = { subgraph: "fraud", key: `order-${n}`, time, entities: { user: input.user, device }, input };
  return { events: [{ event, features: asked }], lookups: [] };
}

const batch = (from, call) => Promise.all(Array.from({ length: BATCH }, (_, n) => call(from + n)));

/** CPU time of the process, its threads included. */
async function cpuUs(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

async function report(name, call) {
  const costs = [];
  for (let round = 0; round < ROUNDS; round++) costs.push((await cpuUs(() => batch(round * BATCH, call))) / BATCH);
  costs.sort((a, b) => a - b);
  const [low, median, high] = [1, ROUNDS >> 1, ROUNDS - 2].map((at) => costs[at].toFixed(0));
  console.log(`  ${name}: median ${median} µs (${low} to ${high})`);
}

async function measure(name, shapeOf) {
  console.log(`${ORDERS} stored orders, ${name}`);
  const folder = mkdtempSync(join(tmpdir(), "troika-bench-"));
  const file = join(folder, "store.db");
  const database = await openSqlite(file);
  const store = graphStoreOn(database);
  await store.prepare({ entities: { fraud: { user: "input.user", device: "input.device" } }, lists: {} });
  const positions = [];
  const record = async (n) => {
    positions[n] = (await store.record(order(n, shapeOf(n)))).asOf;
  };
  for (let from = 0; from < ORDERS; from += BATCH) await batch(from, record);

  const past = (n) => (n * 48_271) % ORDERS;
  const readPast = (n, asked) => store.readAsOf(order(past(n), shapeOf(past(n)), asked), positions[past(n)]);
  await report("record", (n) => record(ORDERS + n));
  await report("repeat", (n) => record(past(n)));
  // The reader's thread is new, and its code not yet compiled.
  for (let round = 0; round < ROUNDS; round++) await batch(round * BATCH, readPast);
  await report("read as of the past", readPast);
  const largest = [feature("device", "max", 30, { of: "input.amount * 2" })];
  console.log(`  first read of a new feature: ${((await cpuUs(() => readPast(1, largest))) / 1000).toFixed(0)} ms`);
  await database.close();
  console.log(`  stored: ${(statSync(file).size / positions.length).toFixed(0)} bytes an order`);
  rmSync(folder, { recursive: true });
}

await measure("5 a device", (n) => ({ device: `D${(n * 7907) % (ORDERS / 5)}`, place: n }));
await measure("50 a device", (n) => ({ device: `D${(n * 7907) % (ORDERS / 50)}`, place: n }));
await measure("one device", (n) => ({ device: "D0", place: n }));
await measure("one device, one timestamp", () => ({ device: "D0", place: 0 }));
// Repeats are linear here, which makes a large run too slow to wait for.
if (ORDERS <= 10_000) await measure("one device, in no order", (n) => ({ device: "D0", place: (n * 6007) % ORDERS }));
console.log(`${cpus()[0]?.model}, Node ${process.version}`);

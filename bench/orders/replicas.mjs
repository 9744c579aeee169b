// Whether replicas add up. The database is some way off, and each replica has few callers, so CPU is not the limit.
import assert from "node:assert/strict";
import { clientOf, closedLoop } from "../lib/load.mjs";
import { inRepo, STAY_WARM, startServer } from "../lib/processes.mjs";
import { figure, median, printTable, ratios, spread, tell } from "../lib/report.mjs";
import { orderAt } from "./order.mjs";
import { startPostgres } from "./postgres.mjs";
import { journaledSince, sendOrder, serveOrders, writeProject } from "./project.mjs";

const DELAY_MS = 5;
/** The store starts empty, and orders come from the 20,000 users that there are by this one. */
const FIRST = 100_000;
const RECOUNTED = 200;
const RACING = 200;

/** So that each answer says how many orders its device has made. */
function addCount(rules) {
  rules.features["device.orders"] = { count: true, window: "30d" };
  rules.rules.push({ name: "count", condition: "true", action: "orders += device.orders" });
}

async function checkCounts(send, counts) {
  const busiest = [...counts].sort(([, a], [, b]) => b - a).slice(0, RECOUNTED);
  await Promise.all(
    busiest.map(async ([device_id, count], at) =>
      assert.equal(await send(at % 2, { device_id }), count + 1, `The count of ${device_id} is wrong.`),
    ),
  );
  // At one time, since an order counts none that is dated later.
  const same = { device_id: "D-raced", created_at: orderAt(FIRST).created_at };
  const seen = await Promise.all(Array.from({ length: RACING }, (_, at) => send(at % 2, same)));
  assert.deepEqual(
    seen.toSorted((a, b) => a - b),
    seen.map((_, at) => at + 1),
    "Orders that raced did not each count those before them.",
  );
}

/** Gives its line of the summary. */
export async function replicas(options) {
  tell("Replicas");
  const { scratch, "replica-connections": connections } = options;
  const postgres = await startPostgres();
  const store = new URL(postgres.url);
  const proxy = await startServer([inRepo("bench/lib/delay-proxy.mjs"), store.port, String(DELAY_MS)], {
    log: `${scratch}/proxy.log`,
  });
  store.port = proxy.port;
  const servers = [];
  for (const dir of [`${scratch}/replica-1`, `${scratch}/replica-2`]) {
    writeProject(dir, store.href, addCount);
    servers.push(await serveOrders(dir, {}, [], STAY_WARM));
  }
  const clients = servers.map((server) => clientOf(server, connections));
  const all = { cpuMs: () => [postgres, proxy, ...servers].reduce((sum, each) => sum + each.cpuMs(), 0) };

  const counts = new Map();
  let next = FIRST;
  async function send(replica, fields) {
    const order = { ...orderAt(next++), ...fields };
    counts.set(order.device_id, (counts.get(order.device_id) ?? 0) + 1);
    return (await sendOrder(clients[replica], order)).output.orders;
  }
  const load = (used, lengths) =>
    closedLoop(all, (sender) => send(used[sender % used.length]), {
      ...options,
      ...lengths,
      connections: connections * used.length,
    });

  await load([0, 1], { rounds: 0 });
  const [one, two] = [1, 2].map((count) => ({ count, rate: [], cores: [] }));
  for (let round = 0; round < options.rounds; round++) {
    for (const result of [one, two]) {
      const { rate, cpuMs } = await load(result === one ? [round % 2] : [0, 1], { warmup: 1, rounds: 1 });
      result.rate.push(rate[0]);
      result.cores.push((rate[0] * cpuMs[0]) / 1000);
    }
  }
  await checkCounts(send, counts);
  assert.equal(await journaledSince(servers[0], FIRST), next - FIRST, "The journal lacks decisions.");

  for (const client of clients) await client.close();
  for (const each of [...servers, proxy, postgres]) await each.stop();
  printTable(
    `B. Replicas, ${DELAY_MS} ms from PostgreSQL, at ${connections} connections each`,
    [one, two].map(({ count, rate, cores }) => ({
      Replicas: count,
      "Decisions a second": spread(rate),
      "Cores in use": figure(median(cores), 2),
    })),
  );
  return { "Two replicas, to one": `${spread(ratios(two.rate, one.rate), 2)}, and the counts are exact` };
}

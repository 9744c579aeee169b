// Part B: decisions by rules, at fixed rates of arrival.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { startMock } from "../lib/mock.mjs";
import { diskKbOf, inRepo, KEY, runToEnd, startServer } from "../lib/processes.mjs";
import { figure, median, printTable, spread, tell } from "../lib/report.mjs";
import { startPostgres } from "./postgres.mjs";
import { copyWith, countOf, journaledIn, projectWith, serveOrders, setCount } from "./project.mjs";

const MODEL_MS = 300;
/** An order is dropped, and counted as such, when all are busy: at 1,000 a second, once the mean wait is 800 ms. */
const MAX_SENDERS = 800;

async function arrive(server, { dir, journaled, ...setup }, rate, seconds) {
  const first = countOf(dir);
  setCount(dir, first + rate * (seconds + 1));
  const SETUP = JSON.stringify({
    url: server.url,
    grpcAddress: server.grpc,
    protos: inRepo("examples/fraud/proto"),
    key: KEY,
    agent: "fraud",
    senders: Math.min(rate, MAX_SENDERS),
    rate,
    seconds,
    first,
    ...setup,
  });
  const args = ["run", "--quiet", "--no-usage-report", "--address=", inRepo("bench/orders/k6.js")];
  const before = await journaled?.();
  const [cpuBefore, diskBefore] = [server.cpuMs(), diskKbOf(server.pid)];
  // k6 shares the cores, and takes less of them if it collects its garbage less often.
  const k6 = await runToEnd("k6", args, { env: { SETUP, GOGC: "400" }, log: `${dir}/k6.log` });
  const cpuMs = server.cpuMs() - cpuBefore;
  const { latency, failed, by_model, dropped_iterations } = JSON.parse(k6.output);
  if (!latency) throw new Error(`k6 sent nothing. See ${dir}/k6.log.`);
  const sent = latency.values.count;
  const dropped = dropped_iterations?.values.count ?? 0;
  // k6 counts nowhere an order that is still unanswered when it stops.
  const unanswered = Math.max(0, rate * seconds - sent - dropped);
  const completed = sent - failed.values.passes;
  const byModel = by_model?.values.count ?? 0;
  if (journaled) assert((await journaled()) - before >= completed, "Some decisions are not in the journal.");
  if (setup.unclearEvery) assert(byModel > 0, "The model decided nothing.");
  return {
    sent,
    p50: latency.values.med,
    p99: latency.values["p(99)"],
    failed: failed.values.passes + unanswered,
    dropped,
    byModel,
    cpuMs: cpuMs / sent,
    diskKb: (diskKbOf(server.pid) - diskBefore) / sent,
    k6Ms: k6.cpuMs / sent,
  };
}

async function measure(title, server, setup, rates, { warmup, rounds, "arrival-seconds": seconds }) {
  const results = [];
  try {
    if (warmup > 0) await arrive(server, setup, rates[0], warmup);
    for (const rate of rates) {
      tell(`${title}, ${rate} a second`);
      const measured = [];
      while (measured.length < rounds) measured.push(await arrive(server, setup, rate, seconds));
      results.push({ title, rate, all: (name) => measured.map((round) => round[name]) });
    }
  } finally {
    await server.stop();
  }
  return results;
}

const setupOf = (dir, store) => ({ dir, journaled: () => journaledIn(dir, store) });

/** The first two are run at every rate, and the others at the first. */
const CASES = {
  async floor(options) {
    const dir = options.scratch;
    const server = await startServer([inRepo("bench/orders/floor.mjs"), `${dir}/floor.db`], {
      log: `${dir}/floor.log`,
    });
    return measure("Fastify, storing only", server, { dir }, options.rates, options);
  },
  async http(options) {
    const dir = await copyWith(options.orders, options);
    return measure("HTTP", await serveOrders(dir), setupOf(dir), options.rates, options);
  },
  async grpc(options) {
    const dir = await copyWith(options.orders, options);
    return measure("gRPC", await serveOrders(dir, {}, ["--grpc-port", "0"]), setupOf(dir), [options.rates[0]], options);
  },
  async model(options) {
    const dir = await copyWith(options.orders, options);
    const mock = await startMock({
      model: () => sleep(MODEL_MS, { text: '{"decision":"approve","reason":"Usual."}' }),
    });
    const server = await serveOrders(dir, { MODEL_URL: `${mock.url}/v1` });
    const setup = { ...setupOf(dir), agent: "fraud-model", unclearEvery: 10 };
    return measure("HTTP, a tenth to a model", server, setup, [options.rates[0]], options).finally(mock.close);
  },
  async postgres(options) {
    const postgres = await startPostgres();
    const where = { name: "postgres", store: postgres.url };
    const dir = await projectWith(options["postgres-orders"], { ...options, stores: options.scratch }, where);
    const server = await serveOrders(dir);
    const both = { ...server, cpuMs: () => server.cpuMs() + postgres.cpuMs() };
    return measure("HTTP, PostgreSQL", both, setupOf(dir, postgres.url), [options.rates[0]], options).finally(
      postgres.stop,
    );
  },
};

export async function decisions(options) {
  const wanted = Object.keys(CASES).filter(options.wants);
  if (wanted.length === 0) return;
  for (const program of wanted.includes("postgres") ? ["k6", "initdb"] : ["k6"]) {
    if (spawnSync(program, ["--help"]).error)
      throw new Error(`${program} is not on the PATH. See docs/performance.md.`);
  }
  const results = [];
  for (const name of wanted) results.push(...(await CASES[name](options)));

  const floors = wanted.includes("floor") ? results.slice(0, options.rates.length) : [];
  const rows = results.map(({ title, rate, all }) => {
    const total = (name) => all(name).reduce((sum, value) => sum + value);
    const floor = floors.find((each) => each.rate === rate);
    return {
      Case: title,
      Rate: figure(rate),
      Sent: figure(total("sent")),
      Dropped: figure(total("dropped")),
      Errors: figure(total("failed")),
      "By the model": figure(total("byModel")),
      "p50 ms": figure(median(all("p50"))),
      "p99 ms": spread(all("p99")),
      "CPU ms": spread(all("cpuMs"), 2),
      "To Fastify": floor && figure(median(all("cpuMs")) / median(floor.all("cpuMs")), 1),
      "KB read from disk": spread(all("diskKb"), 1),
      "k6's CPU ms": figure(median(all("k6Ms")), 2),
    };
  });
  printTable("B. A decision by rules", rows);
}

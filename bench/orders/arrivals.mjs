// Decisions by rules, at fixed rates of arrival.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startMock } from "../lib/mock.mjs";
import { diskKbOf, inRepo, KEY, runToEnd } from "../lib/processes.mjs";
import { figure, median, printTable, spread, tell } from "../lib/report.mjs";
import { startFloor } from "./cost.mjs";
import { copyOnPostgres } from "./postgres.mjs";
import { copyWith, countOf, journaledSince, serveOrders, setCount } from "./project.mjs";

const MODEL_MS = 300;
/** An order is dropped, and counted as such, when all are busy: at 1,000 a second, once the mean wait is 800 ms. */
const MAX_SENDERS = 800;

async function arrive(server, { dir, isFloor, ...setup }, rate, seconds) {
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
  if (!isFloor) assert((await journaledSince(server, first)) >= completed, "The journal lacks decisions.");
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

/** The first two are run at every rate, and the others at the first. */
const CASES = {
  async floor(options) {
    const dir = options.scratch;
    const server = await startFloor("floor", `${dir}/floor.db`, dir);
    return measure("Fastify, storing only", server, { dir, isFloor: true }, options.rates, options);
  },
  async http(options) {
    const dir = await copyWith(options.orders, options);
    return measure("HTTP, on SQLite", await serveOrders(dir), { dir }, options.rates, options);
  },
  async grpc(options) {
    const dir = await copyWith(options.orders, options);
    return measure("gRPC", await serveOrders(dir, {}, ["--grpc-port", "0"]), { dir }, [options.rates[0]], options);
  },
  async model(options) {
    const dir = await copyWith(options.orders, options);
    const mock = await startMock({
      model: () => sleep(MODEL_MS, { text: '{"decision":"approve","reason":"Usual."}' }),
    });
    const server = await serveOrders(dir, { MODEL_URL: `${mock.url}/v1` });
    const setup = { dir, agent: "fraud-model", unclearEvery: 10 };
    return measure("HTTP, a tenth to a model", server, setup, [options.rates[0]], options).finally(mock.close);
  },
  async postgres(options) {
    const { dir, postgres } = await copyOnPostgres(options);
    const server = await serveOrders(dir);
    const both = { ...server, cpuMs: () => server.cpuMs() + postgres.cpuMs() };
    return measure("HTTP, on PostgreSQL", both, { dir }, [options.rates[0]], options).finally(postgres.stop);
  },
};

export const ARRIVAL_CASES = Object.keys(CASES);

/** Gives its lines of the summary. */
export async function arrivals(wanted, options) {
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
  printTable("B. A decision by rules, at a fixed rate", rows);
  return Object.fromEntries(
    rows
      .filter(({ Case }) => Case.startsWith("HTTP, on"))
      .map((row) => [
        `${row.Case}, at ${row.Rate} a second`,
        `${row.Dropped} dropped, ${row.Errors} errors, p99 ${row["p99 ms"]} ms` +
          (row["To Fastify"] ? `, ${row["To Fastify"]} times the CPU of the bare Fastify insert` : ""),
      ]),
  );
}

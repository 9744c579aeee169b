// Part C: what grows with the store, with the size of a job, with waiting runs and with time.
import assert from "node:assert/strict";
import { mkdtempSync, statSync } from "node:fs";
import { starterOf } from "./agent/contenders.mjs";
import { lookups, lookupsThrough } from "./agent/cost.mjs";
import { clientOf, closedLoop, waitFor } from "./lib/load.mjs";
import { startMock } from "./lib/mock.mjs";
import { heapOf, memoryOf } from "./lib/processes.mjs";
import { figure, median, printTable, spread, tell } from "./lib/report.mjs";
import { orderAt } from "./orders/order.mjs";
import { countOf, fill, projectWith, serveOrders, setCount, troika, writeProject } from "./orders/project.mjs";

const SOAK_SPANS = 10;
/** So little that a leak of some hundred bytes a run ends the server. */
const SOAK_HEAP = heapOf(96);
/** Waiting runs begin and end so many at a time, so that no queue of connections overflows. */
const STEP = 100;
const storedBytes = (dir) => statSync(`${dir}/.troika/troika.db`).size;

/** Serves a project, and gives `work` a function that sends it the next order. */
async function serving(dir, { connections, env }, work) {
  const server = await serveOrders(dir, env);
  const client = clientOf(server, connections);
  let n = countOf(dir);
  async function send(kind) {
    const input = orderAt(n++, kind);
    assert.equal((await client.invoke({ agent: "fraud", input }, input.order_id)).status, "completed");
  }
  try {
    return await work(server, send);
  } finally {
    setCount(dir, n);
    await client.close();
    await server.stop();
  }
}

async function cost(options) {
  const sizes = [];
  for (const size of [Math.round(options.orders / 10), options.orders]) {
    const dir = await projectWith(size, options);
    const stored = countOf(dir);
    const costs = await serving(dir, options, async (server, send) => {
      const usual = await closedLoop(server, send, options);
      const hot = await closedLoop(server, () => send({ isHot: true }), { ...options, warmup: options.warmup / 3 });
      return { usual, hot };
    });
    sizes.push({ stored, ...costs });
  }
  const [small, large] = sizes;
  const rows = Object.entries({ usual: "A usual order", hot: "From the device that has a tenth of all orders" });
  printTable(
    "C. CPU ms for a decision, by the size of the store",
    rows.map(([kind, title]) => ({
      Order: title,
      ...Object.fromEntries(sizes.map((size) => [`From order ${figure(size.stored)}`, spread(size[kind].cpuMs, 2)])),
      Rise: `${figure(100 * (median(large[kind].cpuMs) / median(small[kind].cpuMs) - 1))}%`,
      "A second, at the larger": figure(median(large[kind].rate)),
    })),
  );
}

async function commands({ rows: most, scratch }) {
  const table = {};
  const first = {};
  for (const rows of [Math.round(most / 4), most]) {
    const dir = mkdtempSync(`${scratch}/commands-`);
    writeProject(dir);
    const backtest = ["rules", "backtest", dir, `${dir}/rules.yaml`, "--agent", "fraud", "--runs", String(rows)];
    const jobs = {
      run: () => fill(dir, rows),
      "audit verify": () => troika(dir, "audit", "verify", dir),
      replay: () => troika(dir, "replay", dir),
      "rules backtest": () => troika(dir, ...backtest),
    };
    for (const [name, job] of Object.entries(jobs)) {
      const { output, wallMs, cpuMs, peakMb } = await job();
      const result = JSON.parse(output);
      assert.equal(result.runs ?? result.rows, rows, output);
      const cell = `${figure(wallMs / 1000, 1)} s, ${figure(cpuMs / 1000, 1)} s of CPU, ${figure(peakMb)} MB`;
      table[name] = { Command: name, ...table[name], [`${figure(rows)} orders`]: cell };
      if (first[name]) {
        table[name]["CPU, as a ratio"] = figure(cpuMs / first[name].cpuMs, 1);
        table[name]["Memory, as a ratio"] = figure(peakMb / first[name].peakMb, 2);
      }
      first[name] ??= { cpuMs, peakMb };
    }
    table.bytes = {
      Command: "Bytes stored for an order",
      ...table.bytes,
      [`${figure(rows)} orders`]: figure(storedBytes(dir) / rows),
    };
  }
  printTable("C. Commands", Object.values(table));
}

async function whileWaiting(env, { waiting: runs, scratch }) {
  const held = [];
  async function model(messages) {
    if (messages.at(-1).role !== "tool") await new Promise((release) => held.push(release));
    return lookups.model(messages);
  }
  const mock = await startMock({ ...lookups, model });
  const server = await starterOf({ env }, "lookup", mock, scratch)();
  const idleMb = memoryOf(server.pid);
  const client = clientOf(server, runs);
  const send = lookupsThrough(client);
  const answers = [];
  while (answers.length < runs) {
    answers.push(...Array.from({ length: Math.min(STEP, runs - answers.length) }, send));
    assert(await waitFor(() => mock.seen.model === answers.length, 60), "The runs did not reach the model.");
  }
  const waitingMb = memoryOf(server.pid, "VmHWM");
  while (held.length > 0) {
    for (const release of held.splice(0, STEP)) release();
    await Promise.all(answers.splice(0, STEP));
  }
  const releasedMb = memoryOf(server.pid, "VmHWM");
  await client.close();
  await server.stop();
  mock.close();
  return {
    "Idle MB": figure(idleMb),
    "Peak MB while all wait": figure(waitingMb),
    "Peak MB until all have ended": figure(releasedMb),
    "Bytes stored for a run": figure(storedBytes(server.dir) / runs),
  };
}

async function waiting(options) {
  const rows = [];
  for (const [Heap, env] of Object.entries({ Default: {}, "256 MB": heapOf(256) }))
    rows.push({ Heap, ...(await whileWaiting(env, options)) });
  printTable(`C. ${figure(options.waiting)} runs that wait on a model`, rows);
}

/** One server of each example's kind, side by side. The least memory in a span is what the collector could not free. */
async function soak(options) {
  const mock = await startMock(lookups);
  const agent = await starterOf({ env: SOAK_HEAP }, "lookup", mock, options.scratch)();
  const client = clientOf(agent, options.connections);
  const dir = mkdtempSync(`${options.scratch}/soak-`);
  writeProject(dir);
  const span = { ...options, warmup: 0, rounds: 1, seconds: options.soak / SOAK_SPANS };
  async function watch(title, server, send) {
    const row = { Server: title };
    let runs = 0;
    for (let at = 1; at <= SOAK_SPANS; at++) {
      let leastMb = Number.POSITIVE_INFINITY;
      const timer = setInterval(() => {
        leastMb = Math.min(leastMb, memoryOf(server.pid));
      }, 100);
      runs += (await closedLoop(server, send, span).finally(() => clearInterval(timer))).total;
      row[`${figure(at * span.seconds)} s`] = figure(leastMb);
    }
    return { ...row, Runs: figure(runs) };
  }
  const rows = await Promise.all([
    watch("Agent runs", agent, lookupsThrough(client)),
    serving(dir, { ...options, env: SOAK_HEAP }, (server, send) => watch("Decisions", server, send)),
  ]);
  await client.close();
  await agent.stop();
  mock.close();
  printTable("C. Soak: the least resident MB in each span", rows);
}

async function start(options) {
  const dir = await projectWith(options.orders, options);
  const [ready, cpu, answered] = [[], [], []];
  while (ready.length < options.rounds) {
    const began = performance.now();
    await serving(dir, options, async (server, send) => {
      ready.push(server.readyMs);
      cpu.push(server.cpuMs());
      await send();
      answered.push(performance.now() - began);
    });
  }
  printTable("C. Start", [
    { "Listening, ms": spread(ready), "CPU ms": spread(cpu), "First decision, ms": spread(answered) },
  ]);
}

export async function growth(options) {
  for (const [name, measure] of Object.entries({ cost, commands, waiting, soak, start })) {
    if (!options.wants(name)) continue;
    tell(`Growth: ${name}`);
    await measure(options);
  }
}

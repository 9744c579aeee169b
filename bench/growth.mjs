// Part C: what grows with the store, with the size of a job, with waiting runs and with time.
import assert from "node:assert/strict";
import { mkdtempSync, statSync } from "node:fs";
import { starterOf } from "./agent/contenders.mjs";
import { lookups, lookupsThrough } from "./agent/cost.mjs";
import { clientOf, closedLoop, waitFor } from "./lib/load.mjs";
import { startMock } from "./lib/mock.mjs";
import { diskKbOf, heapOf, memoryOf, STAY_WARM } from "./lib/processes.mjs";
import { figure, printTable, spread, tell } from "./lib/report.mjs";
import { orderAt } from "./orders/order.mjs";
import { copyWith, countOf, fill, serveOrders, setCount, troika, writeProject } from "./orders/project.mjs";

const SHORT_ROUND_S = 1;
const SOAK_SPANS = 10;
/** So little that a leak of some hundred bytes a run ends the server. */
const SOAK_HEAP = heapOf(96);
/** Waiting runs begin and end so many at a time, so that no queue of connections overflows. */
const STEP = 100;
const storedBytes = (dir) => statSync(`${dir}/.troika/troika.db`).size;

/** Serves a project, and gives `work` a function that sends it the next order. */
async function serving(dir, { connections, env, nodeFlags }, work) {
  const server = await serveOrders(dir, env, [], nodeFlags);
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

/** One store's server, with a function that measures a round of either kind and notes how many orders came before it. */
const growing = (size, options, work) =>
  copyWith(size, options).then((dir) =>
    serving(dir, { ...options, nodeFlags: STAY_WARM }, (server, send) => {
      const stored = { usual: size, hot: Math.ceil(size / 10) };
      return work(async (kind, seconds) => {
        const [before, diskBefore] = [stored[kind], diskKbOf(server.pid)];
        const load = { ...options, warmup: 0, rounds: 1, seconds };
        const { total, cpuMs } = await closedLoop(server, () => send({ isHot: kind === "hot" }), load);
        stored.usual += total;
        if (kind === "hot") stored.hot += total;
        return { before, cpuMs: cpuMs[0], diskKb: (diskKbOf(server.pid) - diskBefore) / total };
      });
    }),
  );

/** The two sizes take turns, in rounds so short that they add little to the smaller store. */
async function cost(options) {
  const kinds = { usual: "A usual order, by the orders stored", hot: "One device's, by its orders in the window" };
  async function compare(small, large) {
    const rows = [];
    for (const [kind, title] of Object.entries(kinds)) {
      const warmup = options.warmup / (kind === "hot" ? 10 : 1);
      // Both at once, since a machine may drop from its cache the files of a server that idles.
      if (warmup > 0) await Promise.all([small(kind, warmup), large(kind, warmup)]);
      const pairs = [];
      while (pairs.length < options.rounds)
        pairs.push([await small(kind, SHORT_ROUND_S), await large(kind, SHORT_ROUND_S)]);
      const cell = (side) => {
        const rounds = pairs.map((pair) => pair[side]);
        const at = `${figure(rounds[0].before)} to ${figure(rounds.at(-1).before)}`;
        return `${spread(
          rounds.map(({ cpuMs }) => cpuMs),
          2,
        )} at ${at}`;
      };
      const rises = pairs.map(([less, more]) => 100 * (more.cpuMs / less.cpuMs - 1));
      rows.push({
        Order: title,
        Smaller: cell(0),
        Larger: cell(1),
        "Rise, %": spread(rises),
        "KB from disk, at the larger": spread(
          pairs.map(([, more]) => more.diskKb),
          1,
        ),
      });
    }
    printTable("C. CPU ms for a decision, by the size of the store", rows);
  }
  await growing(Math.round(options.orders / 10), options, (small) =>
    growing(options.orders, options, (large) => compare(small, large)),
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
  const dir = await copyWith(options.orders, options);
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

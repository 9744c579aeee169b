// Part A: the server's CPU time for a run of two model calls and three parallel tool calls.
import assert from "node:assert/strict";
import { clientOf, closedLoop } from "../lib/load.mjs";
import { startMock } from "../lib/mock.mjs";
import { memoryOf, STAY_WARM } from "../lib/processes.mjs";
import { figure, median, printTable, ratios, spread, tell } from "../lib/report.mjs";
import { CONTENDERS, canRun, PEERS_MISSING, starterOf } from "./contenders.mjs";
import { ANSWER, orderIn, requestFor, TOOLS } from "./task.mjs";

const RESULTS = {
  get_order: { status: "shipped", items: [{ sku: "SKU-1042", name: "Desk lamp", quantity: 1 }] },
  get_shipment: { carrier: "post", last_seen: "Sorting centre", arrives: "Friday" },
  get_payment: { method: "card", total: 49.9, currency: "EUR" },
};

const hasAllResults = (messages) => {
  const told = JSON.stringify(messages.filter(({ role }) => role === "tool"));
  return ["SKU-1042", "Sorting centre", "EUR"].every((part) => told.includes(part));
};

/** The model asks for all three tools, and answers once it has their results. */
export const lookups = {
  model(messages) {
    if (messages.at(-1).role === "tool") return { text: hasAllResults(messages) ? ANSWER : "A tool failed." };
    const args = { order_id: orderIn(messages) };
    return { calls: Object.keys(TOOLS.lookup).map((name) => [name, args]) };
  },
  tool: (name, { order_id }) => ({ order_id, ...RESULTS[name] }),
};

/** Gives a function that makes the next run, and checks its answer. */
export function lookupsThrough(client) {
  let n = 0;
  return async () => assert.equal((await client.invoke(requestFor("lookup", n++))).output.message, ANSWER);
}

async function warmedUp(contender, options) {
  tell(contender.title);
  const mock = await startMock(lookups);
  const server = await starterOf({ ...contender, nodeFlags: STAY_WARM }, "lookup", mock, options.scratch)();
  const client = clientOf(server, options.connections);
  const send = lookupsThrough(client);
  let total = (await closedLoop(server, send, { ...options, rounds: 0 })).total;
  const result = { title: contender.title, cpuMs: [], rate: [] };
  return {
    async round() {
      // A second of load first, since idle connections have closed.
      const measured = await closedLoop(server, send, { ...options, warmup: 1, rounds: 1 });
      total += measured.total;
      result.cpuMs.push(...measured.cpuMs);
      result.rate.push(...measured.rate);
    },
    async end() {
      assert.deepEqual(mock.seen, { model: 2 * total, tool: 3 * total });
      const peakMb = memoryOf(server.pid, "VmHWM");
      await client.close();
      await server.stop();
      mock.close();
      return { ...result, peakMb };
    },
  };
}

export async function agentCost(options) {
  const names = Object.keys(CONTENDERS).filter(options.wants);
  if (!names.every((name) => canRun(CONTENDERS[name])))
    throw new Error(`${PEERS_MISSING} Without them, give --only troika,floor,plain.`);
  const servers = new Map();
  for (const name of names) servers.set(name, await warmedUp(CONTENDERS[name], options));
  if (servers.size === 0) return undefined;
  // They take turns, so that a change in the machine's speed meets them all.
  for (let round = 0; round < options.rounds; round++) for (const server of servers.values()) await server.round();
  const results = {};
  for (const [name, server] of servers) results[name] = await server.end();
  const ratio = (result, base) => base && spread(ratios(result.cpuMs, base.cpuMs), 2);
  printTable(
    "A. An agent run",
    Object.values(results).map((result) => ({
      Server: result.title,
      "CPU ms a run": spread(result.cpuMs, 2),
      "To the floor": ratio(result, results.floor),
      "To Troika": ratio(result, results.troika),
      "Rounds dearer than Troika":
        results.troika && ratios(result.cpuMs, results.troika.cpuMs).filter((each) => each > 1).length,
      "Runs a second": figure(median(result.rate)),
      "Peak MB": figure(result.peakMb),
    })),
  );
  return Object.values(results).map(({ title, cpuMs }) => ({ title, value: median(cpuMs) }));
}

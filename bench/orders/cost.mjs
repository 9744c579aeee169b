// What a decision by rules costs in CPU time and in bytes, on each store and beside its floor.
import assert from "node:assert/strict";
import Sqlite from "better-sqlite3";
import { clientOf, closedLoop } from "../lib/load.mjs";
import { inRepo, STAY_WARM, startServer } from "../lib/processes.mjs";
import { figure, median, printTable, ratios, spread, tell } from "../lib/report.mjs";
import { orderAt } from "./order.mjs";
import { copyOnPostgres, query, startPostgres } from "./postgres.mjs";
import { copyWith, journaledSince, sendOrder, serveOrders } from "./project.mjs";

export const startFloor = (file, store, scratch) =>
  startServer([inRepo(`bench/orders/${file}.mjs`), store], { nodeFlags: STAY_WARM, log: `${scratch}/${file}.log` });

function sqliteBytes(file) {
  const db = new Sqlite(file, { readonly: true });
  const [pages, free, size] = ["page_count", "freelist_count", "page_size"].map((name) =>
    db.pragma(name, { simple: true }),
  );
  db.close();
  return (pages - free) * size;
}

const postgresBytes = async (url) =>
  Number((await query(url, "SELECT pg_database_size(current_database()) AS n"))[0].n);

/** Each has a PostgreSQL server to itself, so that all of that server's time is its own. */
const SERVERS = {
  fastify: {
    title: "Fastify, storing only",
    async start({ scratch }) {
      const file = `${scratch}/cost-floor.db`;
      return { server: await startFloor("floor", file, scratch), bytes: () => sqliteBytes(file) };
    },
  },
  sqlite: {
    title: "Troika on SQLite",
    isTroika: true,
    async start(options) {
      const dir = await copyWith(options["postgres-orders"], options);
      return {
        server: await serveOrders(dir, {}, [], STAY_WARM),
        bytes: () => sqliteBytes(`${dir}/.troika/troika.db`),
      };
    },
  },
  floor: {
    title: "The floor on PostgreSQL",
    async start({ scratch }) {
      const postgres = await startPostgres();
      const server = await startFloor("postgres-floor", postgres.url, scratch);
      return { server, postgres, bytes: () => postgresBytes(postgres.url) };
    },
  },
  postgres: {
    title: "Troika on PostgreSQL",
    isTroika: true,
    async start(options) {
      const { dir, postgres } = await copyOnPostgres(options);
      return { server: await serveOrders(dir, {}, [], STAY_WARM), postgres, bytes: () => postgresBytes(postgres.url) };
    },
  },
};

async function warmedUp({ title, isTroika, start }, options) {
  const { server, postgres, bytes } = await start(options);
  tell(title);
  const both = { cpuMs: () => server.cpuMs() + (postgres?.cpuMs() ?? 0) };
  const client = clientOf(server, options.connections);
  const first = options["postgres-orders"];
  let next = first;
  const send = () => sendOrder(client, orderAt(next++));
  const bytesBefore = await bytes();
  await closedLoop(both, send, { ...options, rounds: 0 });
  const warm = { next, cpuMs: both.cpuMs(), postgresMs: postgres?.cpuMs() };
  const result = { title, cpuMs: [], rate: [] };
  return {
    async round() {
      // A second of load first, since idle connections have closed.
      const measured = await closedLoop(both, send, { ...options, warmup: 1, rounds: 1 });
      result.cpuMs.push(...measured.cpuMs);
      result.rate.push(...measured.rate);
    },
    async end() {
      // A round misses what is put off until the server is idle, such as a vacuum.
      const allMs = (both.cpuMs() - warm.cpuMs) / (next - warm.next);
      const postgresMs = postgres && (postgres.cpuMs() - warm.postgresMs) / (next - warm.next);
      const grown = (await bytes()) - bytesBefore;
      if (isTroika) assert.equal(await journaledSince(server, first), next - first, "The journal lacks decisions.");
      await client.close();
      await server.stop();
      await postgres?.stop();
      return { ...result, allMs, postgresMs, bytes: grown / (next - first) };
    },
  };
}

/** Gives its lines of the summary. */
export async function decisionCost(options) {
  const servers = new Map();
  for (const [name, server] of Object.entries(SERVERS)) servers.set(name, await warmedUp(server, options));
  // They take turns, so that a change in the machine's speed meets them all.
  for (let round = 0; round < options.rounds; round++) for (const server of servers.values()) await server.round();
  const results = {};
  for (const [name, server] of servers) results[name] = await server.end();
  printTable(
    `B. A decision by rules, at ${options.connections} connections, over ${figure(options["postgres-orders"])} stored orders`,
    Object.values(results).map(({ title, cpuMs, allMs, postgresMs, rate, bytes }) => ({
      Server: title,
      "CPU ms a decision": spread(cpuMs, 2),
      "With the time between rounds": figure(allMs, 2),
      "Of which PostgreSQL's": postgresMs && figure(postgresMs, 2),
      "A second": figure(median(rate)),
      "Bytes an order": figure(bytes),
    })),
  );
  const { fastify, sqlite, floor, postgres } = results;
  const ratio = (result, base) => spread(ratios(result.cpuMs, base.cpuMs), 2);
  return {
    "A decision on PostgreSQL, to one on SQLite": ratio(postgres, sqlite),
    "A decision on PostgreSQL, to its floor": ratio(postgres, floor),
    "A decision on SQLite, to the bare Fastify insert": ratio(sqlite, fastify),
    "Bytes a decided order, on SQLite": figure(sqlite.bytes),
    "Bytes a decided order, on PostgreSQL": figure(postgres.bytes),
  };
}

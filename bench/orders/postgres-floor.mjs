// The least that an exact, durable decision costs on PostgreSQL, with no rules, search of links or identity.
// A batch locks its users and devices, counts their recent orders and links, and stores in one commit
// each order's two events, its link, its run and three hashed records.
import { hash, randomUUID } from "node:crypto";
import pg from "pg";
import { serveJson } from "../lib/json-server.mjs";

const WINDOW_MS = 3 * 3_600_000;
const RECORD_BYTES = 700;
const RECORDS_A_RUN = [1, 2, 3];

const client = new pg.Client(process.argv[2]);
await client.connect();
await client.query(`
  CREATE TABLE events (entity TEXT, time FLOAT8, run UUID, amount FLOAT8, PRIMARY KEY (entity, time, run));
  CREATE TABLE links (source TEXT, target TEXT, PRIMARY KEY (source, target));
  CREATE INDEX ON links (target);
  CREATE TABLE runs (id UUID PRIMARY KEY, key TEXT UNIQUE);
  CREATE TABLE records (run UUID, seq INT, hash BYTEA, payload TEXT, PRIMARY KEY (run, seq))`);

const STATEMENTS = {
  lock: "SELECT pg_advisory_xact_lock(hashtext(name)) FROM unnest($1::TEXT[]) AS name",
  load: `SELECT name, (SELECT COUNT(*) FROM events WHERE entity = name AND time > $2) AS orders,
    (SELECT COUNT(*) FROM links WHERE target = name) AS degree FROM unnest($1::TEXT[]) AS name`,
  append: `WITH
    new_events AS (INSERT INTO events SELECT * FROM unnest($1::TEXT[], $2::FLOAT8[], $3::UUID[], $4::FLOAT8[])),
    new_links AS (INSERT INTO links SELECT * FROM unnest($5::TEXT[], $6::TEXT[]) ON CONFLICT DO NOTHING),
    new_runs AS (INSERT INTO runs SELECT * FROM unnest($7::UUID[], $8::TEXT[]))
    INSERT INTO records SELECT * FROM unnest($9::UUID[], $10::INT[], $11::BYTEA[], $12::TEXT[])`,
};
const execute = (name, values) => client.query({ name, text: STATEMENTS[name], values });
const columnsOf = (rows) => rows[0].map((_, at) => rows.map((row) => row[at]));

/** Gives the decisions in the order of the batch. */
async function decide(orders) {
  const now = Date.now();
  const entities = orders.flatMap(({ user_id, device_id }) => [user_id, device_id]).sort();
  await client.query("BEGIN");
  await execute("lock", [entities]);
  const { rows } = await execute("load", [entities, now - WINDOW_MS]);
  const counts = new Map(rows.map((row) => [row.name, Number(row.orders)]));

  const [events, links, runs, records] = [[], [], [], []];
  const decisions = orders.map((order) => {
    const { order_id, user_id, device_id, amount } = order;
    const run = randomUUID();
    counts.set(device_id, counts.get(device_id) + 1);
    const decision = counts.get(device_id) > 5 ? "review" : "approve";
    events.push([user_id, now, run, amount], [device_id, now, run, amount]);
    links.push([user_id, device_id]);
    runs.push([run, order_id]);
    for (const seq of RECORDS_A_RUN) {
      const payload = JSON.stringify({ seq, order, decision }).padEnd(RECORD_BYTES, run);
      records.push([run, seq, hash("sha256", payload, "buffer"), payload]);
    }
    return decision;
  });

  await execute("append", [events, links, runs, records].flatMap(columnsOf));
  await client.query("COMMIT");
  return decisions;
}

const waiting = [];
async function decideWaiting() {
  while (waiting.length > 0) {
    const decisions = await decide(waiting.map(({ order }) => order));
    for (const [at, { resolve }] of waiting.splice(0, decisions.length).entries()) resolve(decisions[at]);
  }
}

const { url } = await serveJson(async (body) => {
  const decision = await new Promise((resolve) => {
    if (waiting.push({ order: JSON.parse(body).input, resolve }) === 1) decideWaiting();
  });
  return { status: "completed", output: { decision } };
});
console.log(JSON.stringify({ url }));

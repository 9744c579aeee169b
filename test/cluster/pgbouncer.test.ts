import { join } from "node:path";
import pg from "pg";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import type { ProjectConfig } from "../../src/index.js";
import { copyBetween } from "../../src/runtime/store-copy.js";
import { Connection, clientConfig } from "../../src/storage/postgres/connection.js";
import { WRITING } from "../../src/storage/postgres/postgres.js";
import { order, projectFolder } from "../audit/support.js";
import { times } from "../storage/graph/support.js";
import { behindPgbouncer, pgbouncer } from "../support/pgbouncer.js";
import { type Postgres, postgres, query, startPostgres } from "../support/postgres.js";
import { eventually, testRuntime } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";

/** Fewer than one replica's connections. */
const SESSIONS = 2;
let server: Postgres;

/** Its answers count the device's orders. */
const counting = (store: string): ProjectConfig => ({
  store,
  audit: { key: "5e".repeat(32) },
  agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"], deadline_ms: 300_000 } },
  subgraphs: {
    fraud: {
      entities: { user: "input.user_id", device: "input.device_id" },
      features: { "device.orders": { count: true, window: "3h" } },
      links: { uses: { source: "user", target: "device" } },
      traversals: { "user.ring": { mark: "fraud", target: "user", max_hops: 2 } },
      rules: [
        { name: "seen", condition: "true", action: "seen += device.orders" },
        { name: "ring", condition: "user.ring.found", action: 'decision = "review"' },
      ],
      decide: [{ decision: "approve" }],
    },
  },
});

const onDevice = (user: string) => order(user, { device_id: "D" });

async function pooledDatabase(sessions = SESSIONS) {
  const direct = await server.newDatabase();
  return { direct, pooled: await behindPgbouncer(direct, sessions) };
}

async function connect(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** What a session keeps between transactions. */
const STATE = `SELECT (SELECT COUNT(*) FROM pg_prepared_statements) > 0 AS has_statements,
  (SELECT COUNT(*) FROM pg_settings WHERE source = 'session' AND name <> ALL ('{application_name,client_encoding}')) > 0
    AS has_settings`;

describe.skipIf(!postgres || !pgbouncer)("PostgreSQL behind pgbouncer in transaction mode", () => {
  beforeAll(async () => {
    server = await startPostgres(["fsync=off", "synchronous_commit=off"]);
    return server.remove;
  });

  it("lets two replicas count exactly, and leaves nothing in the sessions that they share", async () => {
    const { pooled } = await pooledDatabase();
    const replicas = await Promise.all(times(2, () => testRuntime(counting(pooled))));

    const answers = await Promise.all(
      times(20, async (caller) => {
        const seen = [];
        for (let n = 0; n < 10; n++) seen.push((await replicas[caller % 2].invoke(onDevice(`U${caller}`))).output.seen);
        return seen as number[];
      }),
    );

    expect(answers.flat().sort((a, b) => a - b)).toEqual(times(200, (n) => n + 1));
    expect(await replicas[0].audit.verify()).toMatchObject({ ok: true, runs: 200 });
    expect(await replicas[1].audit.replay()).toMatchObject({ runs: 200, diverged: 0 });
    expect(replicas.flatMap(({ logs }) => logs).filter(({ level }) => level !== "info")).toEqual([]);
    // Each stays in its transaction, so together they see every session.
    for (const client of await Promise.all(times(SESSIONS, () => connect(pooled)))) {
      await client.query("BEGIN");
      expect((await client.query(STATE)).rows).toEqual([{ has_statements: false, has_settings: false }]);
    }
  });

  it.each(["direct", "pooled"] as const)("gives a %s transaction its settings, and a durable commit", async (way) => {
    const client = new pg.Client(clientConfig((await pooledDatabase())[way]));
    const connection = new Connection(client, { lock_timeout: "7s" });
    onTestFinished(() => connection.close());
    await client.connect();
    await connection.setUp();

    connection.begin(WRITING);
    const settings = await connection.sql.get(
      "SELECT current_setting('lock_timeout') AS waits, current_setting('synchronous_commit') AS flushes",
    );
    await connection.end("COMMIT");

    expect(settings).toEqual({ waits: "7s", flushes: "on" });
    const isKept = way === "direct" ? "t" : "f";
    expect(await connection.sql.get(STATE)).toEqual({ has_statements: isKept, has_settings: isKept });
  });

  it("erases and vacuums, backs up, and restores, with one session", async () => {
    const [from, to] = [await pooledDatabase(1), await pooledDatabase(1)];
    const live = await testRuntime(projectFolder(counting(from.pooled)));
    for (const user of ["U1", "U2", "gone"]) await live.invoke(onDevice(user));

    await live.audit.erase({ entity: "user", id: "gone" });
    const file = `sqlite:${join(tempFolder(), "backup.db")}`;
    await copyBetween(live.dir, { to: file, isBackup: true });
    const dir = projectFolder(counting(to.pooled));
    const copied = await copyBetween(dir, { from: file });

    const vacuumed = "SELECT 1 FROM pg_stat_user_tables WHERE relname = 'events' AND vacuum_count > 0";
    await eventually(async () => expect(await query(from.direct, vacuumed)).toHaveLength(1));
    expect(copied).toMatchObject({ events: 2, writes_enabled: false });
    const restored = await testRuntime(dir);
    expect((await restored.invoke(onDevice("U1"))).output.seen).toBe(3);
    expect(await restored.audit.verify()).toMatchObject({ ok: true });
    await expect(copyBetween(live.dir, { to: to.pooled })).rejects.toThrow(/holds a store already/);
  });

  it("refuses a request at its deadline while the server behind it is frozen", async () => {
    const replica = await testRuntime(counting((await pooledDatabase()).pooled));
    await replica.invoke(onDevice("U1"));

    server.freeze();
    const refused = replica.invoke({ ...onDevice("U1"), deadlineMs: 500 }).finally(server.thaw);

    await expect(refused).rejects.toMatchObject({ code: "SERVICE_UNAVAILABLE" });
  });

  it("answers again once the server behind it has restarted", async () => {
    const replica = await testRuntime(counting((await pooledDatabase()).pooled));
    await replica.invoke(onDevice("U1"));

    await server.stop();
    await server.start();

    const again = { ...onDevice("U1"), idempotencyKey: "again" };
    await eventually(async () => expect((await replica.invoke(again)).output.seen).toBe(2));
  });
});

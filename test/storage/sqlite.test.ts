import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect } from "../../src/storage/sqlite/connection.js";
import { openSqlite } from "../../src/storage/sqlite/sqlite.js";
import { sqlOn } from "../../src/storage/sqlite/statements.js";
import { tempFolder } from "../support/temp.js";
import { forTest } from "./adapters.js";

const newFile = () => join(tempFolder(), "store.db");
const open = (file = newFile()) => forTest(openSqlite(file));

describe("a SQLite store", () => {
  it("commits each other operation of a batch once when one of them fails part-way", async () => {
    const database = await open();
    const begin = (sessionId: string, runId: string) =>
      database.write("begin", {
        session: { id: sessionId, agent: "a", source: "s", user_id: null, worker: "w" },
        run: { id: runId, requestId: "q", plan: "p", eventKey: runId },
        started: { run_id: runId, type: "run_started", at: 1, payload: "{}" },
      });

    // The second fails on its run's id, after its record and session were inserted.
    const outcomes = await Promise.allSettled([begin("s1", "r1"), begin("s2", "r1"), begin("s3", "r3")]);

    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    const stored = await Promise.all(["s1", "s2", "s3"].map((id) => database.read("loadSession", id)));
    expect(stored.map(({ records }) => records.length)).toEqual([1, 0, 1]);
  });

  it("answers a backlog in order, with a scrub in its midst, and all of it before it closes", async () => {
    const file = newFile();
    const database = await open(file);
    const answered: number[] = [];
    const calls = Array.from({ length: 700 }, (_, at) => {
      const call = at === 333 ? database.scrub() : database.write("savePlan", { hash: `h${at}`, text: "plan" });
      return call.then(() => answered.push(at));
    });

    await Promise.all([database.close(), ...calls]);

    expect(answered).toEqual([...calls.keys()]);
    expect(await (await open(file)).read("readPlan", "h699")).toBe("plan");
  });

  it("folds a long log into the file by itself, and still scrubs and closes", async () => {
    const file = newFile();
    const database = await open(file);
    const MB = 2 ** 20;
    for (let n = 0; n < 20; n++) await database.write("savePlan", { hash: `a${n}`, text: "x".repeat(MB) });

    // SQLite's own threshold is far off.
    await expect.poll(() => statSync(file).size, { timeout: 60_000 }).toBeGreaterThan(15 * MB);
    for (let n = 0; n < 40; n++) await database.write("savePlan", { hash: `b${n}`, text: "x".repeat(MB) });
    await database.scrub();

    expect(statSync(`${file}-wal`).size).toBe(0);
    await database.close();
    expect(readdirSync(dirname(file))).toEqual(["store.db"]);
    expect(await (await open(file)).read("readPlan", "b39")).toHaveLength(MB);
  });

  it("refuses what cannot be sent to its thread, and gives later calls their own outcomes", async () => {
    const database = await open();
    const unsent = Array.from({ length: 64 }, () => database.write("savePlan", { hash: "h", text: () => "" }));

    expect(new Set((await Promise.allSettled(unsent)).map(({ status }) => status))).toEqual(new Set(["rejected"]));
    expect(await database.write("declareList", "h")).toBe(false);
  });

  it("gives another connection its turns while one has a backlog without end", async () => {
    const file = newFile();
    const [busy, other] = [await open(file), await open(file)];
    let isFlooding = true;
    const flood = Array.from({ length: 1000 }, async (_, lane) => {
      for (let n = 0; isFlooding; n++) await busy.write("savePlan", { hash: `${lane} ${n}`, text: "plan" });
    });

    try {
      for (let n = 0; n < 10; n++) await other.write("savePlan", { hash: "other", text: `plan ${n}` });
      await other.scrub();
    } finally {
      isFlooding = false;
      await Promise.all(flood);
    }

    expect(await busy.read("readPlan", "other")).toBe("plan 0");
  });

  it("can be created by several connections at once", async () => {
    const file = newFile();
    const [first, ...others] = await Promise.all([open(file), open(file), open(file)]);
    await first.write("savePlan", { hash: "h", text: "plan" });
    expect(await Promise.all(others.map((other) => other.read("readPlan", "h")))).toEqual(["plan", "plan"]);
  });

  it.each([
    ["of a newer format", "PRAGMA user_version = 999", /format 999/],
    ["of another program", "PRAGMA application_id = 7", /another program/],
  ])("%s is refused, untouched", async (_, change, message) => {
    const file = newFile();
    await (await openSqlite(file)).close();
    new Sqlite(file).exec(change).close();
    const before = readFileSync(file);
    await expect(openSqlite(file)).rejects.toThrow(message);
    expect(readFileSync(file).equals(before)).toBe(true);
  });
});

it("keeps what a transaction read only until it writes that table, rolls back or ends", async () => {
  const file = newFile();
  const [db, other] = [connect(file, "writer"), connect(file, "writer")];
  onTestFinished(() => void [db.close(), other.close()]);
  const sql = sqlOn(db);
  const read = async () => (await sql.kept("SELECT plan FROM plans WHERE hash = ?", "h"))[0]?.plan;

  await sql.run("BEGIN");
  expect(await read()).toBeUndefined();
  await sql.post("INSERT INTO plans VALUES ('h', 'first')");
  expect(await read()).toBe("first");
  await sql.run("SAVEPOINT s");
  await sql.get("UPDATE plans SET plan = 'second' RETURNING hash");
  expect(await read()).toBe("second");
  await sql.run("ROLLBACK TO s");
  expect(await read()).toBe("first");
  await sql.run("COMMIT");
  expect(await read()).toBe("first");
  other.exec("DELETE FROM plans");
  expect(await read()).toBeUndefined();
});

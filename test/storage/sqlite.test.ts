import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { openSqlite } from "../../src/storage/sql/sqlite.js";
import { tempFolder } from "../support/temp.js";

const newFile = () => join(tempFolder(), "store.db");

async function open(file = newFile()) {
  const database = await openSqlite(file);
  onTestFinished(() => database.close());
  return database;
}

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

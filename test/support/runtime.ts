import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, vi } from "vitest";
import { type Answer, createRuntime, type ProjectConfig, type Runtime, type RuntimeOptions } from "../../src/index.js";
import { entryOf } from "../../src/loop/journal/record.js";
import { defaultStore, isOnPostgres, storeOptions } from "./default-store.js";
import { psqlClient } from "./psql.js";
import { recordsWhere } from "./records.js";
import { tempFolder } from "./temp.js";

export { isOnPostgres };

/** A runtime on a real store that lasts for one test. Give the same `dir` again to restart it. */
export async function testRuntime(project: string | ProjectConfig, options: RuntimeOptions = {}) {
  const dir = typeof project === "string" ? project : (options.dir ?? tempFolder());
  const logs: Record<string, unknown>[] = [];
  const logDestination = { write: (line: string) => void logs.push(JSON.parse(line)) };
  const runtime = await createRuntime(project, {
    logLevel: "info",
    logDestination,
    ...storeOptions(dir, project),
    ...options,
    dir,
  });
  onTestFinished(() => runtime.close());
  return { ...runtime, dir, logs };
}

/** Works on a project's default store as any SQLite client would. */
export function withStore<T>(dir: string, work: (db: Sqlite.Database) => T): T {
  if (isOnPostgres) return work(psqlClient(defaultStore(dir)) as object as Sqlite.Database);
  const db = new Sqlite(join(dir, ".troika", "troika.db"), { fileMustExist: true });
  try {
    return work(db);
  } finally {
    db.close();
  }
}

/** Every event in the journal, in the order of their commits. */
export const journalOf = (dir: string) =>
  withStore(dir, recordsWhere).flatMap((record) => entryOf(record)?.event ?? []);

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export const finalAnswer = (runtime: Pick<Runtime, "getRun">, runId: string) =>
  eventually(async () => {
    const run = await runtime.getRun(runId);
    expect(["running", "waiting"]).not.toContain(run.status);
    return run as Answer;
  });

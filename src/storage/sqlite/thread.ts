import assert from "node:assert";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import Sqlite from "better-sqlite3";
import { messageOf, TroikaError } from "../../core/errors.js";
import { reads, writes } from "../sql/operations.js";
import type { Operation, Outcome } from "../sql/sql.js";
import { keepTrying, withLock } from "./busy.js";
import { connect } from "./connection.js";
import { LogFolder } from "./fold.js";
import type { Request, ThreadSetup } from "./messages.js";
import { sqlOn } from "./statements.js";

/** Keeps one transaction short enough for its first callers to go on. */
const MAX_BATCH = 128;
const MAX_UNBROKEN_MS = 200;
const PAUSE_MS = 3;

assert(parentPort, "This file runs in a worker thread.");
const port = parentPort;
const { file, role } = workerData as ThreadSetup;
const operations: Record<string, Operation> = role === "writer" ? writes : reads;

function failure(error: unknown): Outcome {
  if (error instanceof TroikaError) return { error: { code: error.code, message: error.message, hint: error.hint } };
  const message = `The store failed: ${messageOf(error)}.`;
  return error instanceof Sqlite.SqliteError && /^SQLITE_(BUSY|FULL|IOERR|READONLY|CANTOPEN)/.test(error.code)
    ? { error: { code: "SERVICE_UNAVAILABLE", message, hint: "Try again. If it lasts, check the store's disk." } }
    : { error: { code: "INTERNAL", message, hint: "Run `troika audit verify` to see whether the store is whole." } };
}

function serve(db: Sqlite.Database): void {
  const sql = sqlOn(db);
  const folder = role === "writer" ? new LogFolder(db) : undefined;
  const perform = async (name: string, args: unknown): Promise<Outcome> => {
    const operation = operations[name];
    assert(operation, `no operation is named ${name}`);
    return { value: await operation(sql, args as never) };
  };

  /** Keeps a failure to its own operation. */
  async function performApart(name: string, args: unknown): Promise<Outcome> {
    await sql.run("SAVEPOINT operation");
    const outcome = await perform(name, args).catch(async (error) => {
      // A full disk ends the whole transaction.
      if (!db.inTransaction) throw error;
      await sql.run("ROLLBACK TO operation");
      return failure(error);
    });
    await sql.run("RELEASE operation");
    return outcome;
  }

  function begin(): void {
    if (role === "writer") withLock(db, () => db.exec("BEGIN IMMEDIATE"));
    else db.exec("BEGIN");
    sql.forget();
  }

  /** One transaction, and so one sync of the disk, for the whole batch. */
  async function commit(batch: Request[]): Promise<Outcome[]> {
    const performAll = async (each: typeof perform) => {
      const outcomes: Outcome[] = [];
      for (const { name, args } of batch) outcomes.push(await each(name, args));
      return outcomes;
    };
    try {
      begin();
      // A savepoint copies each page that its operation touches, so there are none until an operation has failed.
      const outcomes = await performAll(role === "writer" ? perform : performApart).catch(async (error) => {
        if (!db.inTransaction || batch.length === 1) throw error;
        await sql.run("ROLLBACK");
        begin();
        return performAll(performApart);
      });
      await sql.run("COMMIT");
      return outcomes;
    } catch (error) {
      if (db.inTransaction) await sql.run("ROLLBACK");
      return batch.map(() => failure(error));
    }
  }

  /** `secure_delete` misses copies that a page split left behind, and the log keeps old pages. */
  function scrub(): Outcome {
    try {
      db.pragma("temp_store = FILE");
      withLock(db, () => db.exec("VACUUM"));
      // SQLite waits for readers and writers, but not for another process's checkpoint.
      if (keepTrying(() => db.pragma("wal_checkpoint(TRUNCATE)", { simple: true }) === 0)) return { value: undefined };
      throw new TroikaError("SERVICE_UNAVAILABLE", {
        message: "A long read keeps the store's log from being cleared, so deleted content may remain in it.",
        hint: "Repeat this once that read has ended.",
      });
    } catch (error) {
      return failure(error);
    } finally {
      db.pragma("temp_store = MEMORY");
    }
  }

  async function answer(requests: Request[]): Promise<void> {
    if (requests[0]?.name === "close") {
      await folder?.close();
      db.close();
      port.close();
    } else if (requests[0]?.name === "scrub") {
      await folder?.idle();
      port.postMessage([scrub()]);
    } else {
      port.postMessage(await commit(requests));
      folder?.foldIfLong();
    }
  }

  const waiting: Request[] = [];
  let isWorking = false;
  port.on("message", async (requests: Request[]) => {
    waiting.push(...requests);
    if (isWorking) return;
    isWorking = true;
    let pausedAt = performance.now();
    while (waiting.length > 0) {
      // Lets in the messages that came meanwhile. With a backlog, it also leaves the lock free for another process.
      const isPauseDue = role === "writer" && performance.now() - pausedAt > MAX_UNBROKEN_MS;
      await (isPauseDue ? sleep(PAUSE_MS) : nextTurn());
      if (isPauseDue) pausedAt = performance.now();
      await answer(takeBatch(waiting));
    }
    isWorking = false;
  });
}

/** Operations up to the next request of another kind, which goes alone. */
function takeBatch(waiting: Request[]): Request[] {
  const end = waiting.findIndex(({ name }, at) => at === MAX_BATCH || name === "scrub" || name === "close");
  return waiting.splice(0, end < 0 ? MAX_BATCH : end || 1);
}

try {
  serve(connect(file, role));
  port.postMessage([{ value: undefined }]);
} catch (error) {
  port.postMessage([failure(error)]);
}

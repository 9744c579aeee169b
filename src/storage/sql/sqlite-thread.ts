import assert from "node:assert";
import { setImmediate as nextTurn } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import Sqlite from "better-sqlite3";
import { messageOf, TroikaError } from "../../core/errors.js";
import { reads, writes } from "./operations.js";
import type { Operation, Outcome } from "./sql.js";
import { connect, sqlOn } from "./sqlite-connection.js";
import { LogFolder } from "./sqlite-fold.js";
import type { Request, ThreadSetup } from "./sqlite-messages.js";

/** Keeps one transaction short enough for its first callers to go on, and for another process to get its turn. */
const MAX_BATCH = 128;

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

  /** One transaction, and so one sync of the disk, for the whole batch. */
  async function commit(batch: Request[]): Promise<Outcome[]> {
    const performAll = async (each: typeof perform) => {
      const outcomes: Outcome[] = [];
      for (const { name, args } of batch) outcomes.push(await each(name, args));
      return outcomes;
    };
    const begin = () => sql.run(role === "writer" ? "BEGIN IMMEDIATE" : "BEGIN");
    try {
      await begin();
      // A savepoint copies each page that its operation touches, so there are none until an operation has failed.
      const outcomes = await performAll(role === "writer" ? perform : performApart).catch(async (error) => {
        if (!db.inTransaction || batch.length === 1) throw error;
        await sql.run("ROLLBACK");
        await begin();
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
      db.exec("VACUUM");
      const [log] = db.pragma("wal_checkpoint(TRUNCATE)") as { busy: number }[];
      if (!log?.busy) return { value: undefined };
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
    while (waiting.length > 0) {
      // Lets in the messages that came meanwhile.
      await nextTurn();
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

import type Sqlite from "better-sqlite3";
import { TroikaError } from "../../../src/core/errors.js";
import type { Commit } from "../../../src/loop/store.js";
import type { Database } from "../../../src/storage/sql/database.js";
import { operations } from "../../../src/storage/sql/operations.js";
import { type Work, workOn } from "../../../src/storage/sql/transaction.js";
import { sqlOn } from "../../../src/storage/sqlite/statements.js";
import { count, mishap, type Process, type World } from "./process.js";

export const STORE_FAULT = "The simulated store failed.";

type Call = (name: string, args: unknown) => Promise<unknown>;

/** A transaction is one call, which its work is the argument of. The Loop has none but the one that begins runs. */
function databaseOf(write: Call, read: Call) {
  const transact = (_mode: string, work: unknown) => write("begin", work);
  return { write, read, scan: read, transact, scrub: async () => {}, close: async () => {} } as Database;
}

/** The product's own operations, each in a transaction, with no thread in between. One call at a time. */
export function directDatabase(db: Sqlite.Database): Database {
  const sql = sqlOn(db);
  const call: Call = async (name, args) => {
    await sql.run("BEGIN");
    try {
      const result = await (name === "begin" ? workOn(sql, args as Work<unknown>) : operations[name](sql, args));
      await sql.run("COMMIT");
      return result;
    } catch (error) {
      await sql.run("ROLLBACK");
      throw error;
    }
  };
  return databaseOf(call, call);
}

/** The store as one process has it: in order on each connection, sometimes slow, and sometimes failing. */
export function databaseFor(process: Process, world: World, direct: Database): Database {
  const { clock, dice, odds } = world;
  const fault = () => {
    count(world.seen, "store faults");
    process.fallSilent();
    return new TroikaError("SERVICE_UNAVAILABLE", { message: STORE_FAULT, hint: "Try again." });
  };
  const inOrder = () => {
    let lastAt = 0;
    return (work: () => void) => {
      const isStalled = mishap(world, odds.storeFault);
      if (isStalled) process.fallSilent();
      const delayMs = isStalled ? dice.between(100, 1500) : dice.between(0, 2);
      lastAt = Math.max(lastAt, clock.now + delayMs);
      process.after(lastAt - clock.now, work);
    };
  };

  function connection(isWriter: boolean): Call {
    const [ask, answer] = [inOrder(), inOrder()];
    return (name, args) =>
      new Promise((resolve, reject) => {
        const records = name === "commit" ? (args as Commit).records : [];
        const kinds = [name, ...new Set(records.map(({ type }) => `commit of ${type}`))];
        const pass = (when: string, goOn: () => void) =>
          isWriter
            ? process.pass(
                kinds.map((kind) => `${when} ${kind}`),
                goOn,
              )
            : goOn();
        const perform = async () => {
          if (mishap(world, odds.storeFault)) throw fault();
          const result = await (direct.write as Call)(name, args);
          // A database across a network can commit, and lose its answer.
          if (mishap(world, odds.storeFault)) throw fault();
          return result;
        };
        ask(() =>
          pass("before", () =>
            perform().then(
              (result) => answer(() => pass("after", () => resolve(result))),
              (error) => answer(() => reject(error)),
            ),
          ),
        );
      });
  }
  return databaseOf(connection(true), connection(false));
}

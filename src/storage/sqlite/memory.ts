import pLimit from "p-limit";
import type { Database } from "../sql/database.js";
import { type Work, workOn } from "../sql/transaction.js";
import { connect } from "./connection.js";
import { sqlOn } from "./statements.js";

/** A store that lasts until it is closed. It runs on the caller's thread, and so by the caller's clock. */
export function openInMemory(): Database {
  const db = connect(":memory:", "writer");
  const sql = sqlOn(db);
  const inTurn = pLimit(1);
  const transact = <T>(_mode: unknown, work: Work<T>) =>
    inTurn(async () => {
      await sql.run("BEGIN");
      try {
        const result = await workOn(sql, work);
        await sql.run("COMMIT");
        return result;
      } finally {
        if (db.inTransaction) await sql.run("ROLLBACK");
      }
    });
  const call = (name: "readPlan", args: string) => transact(null, (rows) => rows[name](structuredClone(args)));
  const close = () => inTurn(() => void db.close());
  return { write: call, read: call, scan: call, transact, scrub: async () => {}, close } as Database;
}

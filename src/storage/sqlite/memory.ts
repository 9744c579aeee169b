import pLimit from "p-limit";
import type { Database } from "../sql/database.js";
import { reads, writes } from "../sql/operations.js";
import type { Operation } from "../sql/sql.js";
import { connect } from "./connection.js";
import { sqlOn } from "./statements.js";

const operations: Record<string, Operation> = { ...writes, ...reads };

/** A store that lasts until it is closed. It runs on the caller's thread, and so by the caller's clock. */
export function openInMemory(): Database {
  const db = connect(":memory:", "writer");
  const sql = sqlOn(db);
  const inTurn = pLimit(1);
  const call = (name: string, args: unknown) =>
    inTurn(async () => {
      await sql.run("BEGIN");
      try {
        const result = await operations[name]?.(sql, structuredClone(args) as never);
        await sql.run("COMMIT");
        return result;
      } finally {
        if (db.inTransaction) await sql.run("ROLLBACK");
      }
    });
  const close = () => inTurn(() => void db.close());
  return { write: call, read: call, scan: call, scrub: async () => {}, close } as Database;
}

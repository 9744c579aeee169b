import type Sqlite from "better-sqlite3";
import type { Sql, SqlValue } from "../sql/sql.js";

const MAX_STATEMENTS = 1000;
const WRITTEN_TABLE = /^(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)/;

interface Prepared {
  statement: Sqlite.Statement<SqlValue[]>;
  /** The table that it writes, or else the first that it reads. */
  table: string | undefined;
  isRead: boolean;
}

export interface SqliteSql extends Sql {
  /** Drops what was `kept`. Call it when a transaction has begun other than by `run`. */
  forget(): void;
}

export function sqlOn(db: Sqlite.Database): SqliteSql {
  const statements = new Map<string, Prepared>();
  /** By table, statement and value. */
  const kept = new Map<string | undefined, Map<Prepared, Map<SqlValue | undefined, unknown[]>>>();

  function prepared(text: string): Prepared {
    let known = statements.get(text);
    if (known) return known;
    if (statements.size >= MAX_STATEMENTS) statements.clear();
    const isRead = text.startsWith("SELECT");
    known = { statement: db.prepare(text), table: (isRead ? /FROM (\w+)/ : WRITTEN_TABLE).exec(text)?.[1], isRead };
    statements.set(text, known);
    return known;
  }

  /** Whatever is not a plain read or a plain write, such as ROLLBACK, may change any table. */
  function toRun(text: string): Prepared["statement"] {
    const { statement, table, isRead } = prepared(text);
    if (!isRead && table === undefined) kept.clear();
    else if (!isRead) kept.delete(table);
    return statement;
  }

  function keptRows(text: string, value?: SqlValue): unknown[] {
    const query = prepared(text);
    const ofTable = kept.get(query.table) ?? new Map<Prepared, Map<SqlValue | undefined, unknown[]>>();
    const byValue = ofTable.get(query) ?? new Map<SqlValue | undefined, unknown[]>();
    const known = byValue.get(value);
    if (known) return known;
    const rows = value === undefined ? query.statement.all() : query.statement.all(value);
    if (db.inTransaction) kept.set(query.table, ofTable.set(query, byValue.set(value, rows)));
    return rows;
  }

  return {
    get: async <Row>(text: string, ...values: SqlValue[]) => toRun(text).get(...values) as Row,
    all: async <Row>(text: string, ...values: SqlValue[]) => toRun(text).all(...values) as Row[],
    kept: async <Row>(text: string, value?: SqlValue) => keptRows(text, value) as Row[],
    run: async (text, ...values) => toRun(text).run(...values).changes,
    post: async (text, ...values) => void toRun(text).run(...values),
    insert: async (_serial, text, ...values) => Number(toRun(text).run(...values).lastInsertRowid),
    lock: async () => {},
    now: async () => Date.now(),
    async nextArrival() {
      toRun("UPDATE arrival SET last = last + 1").run();
      return (toRun("SELECT last AS position FROM arrival").get() as { position: number }).position;
    },
    forget: () => kept.clear(),
  };
}

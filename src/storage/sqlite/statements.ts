import type Sqlite from "better-sqlite3";
import type { BulkInsert, KeyedSelect } from "../sql/bulk.js";
import { insertInto } from "../sql/clauses.js";
import { withCodec } from "../sql/codec/with-codec.js";
import type { Sql, SqlValue } from "../sql/sql.js";

const MAX_STATEMENTS = 1000;

type Statement = Sqlite.Statement<SqlValue[]>;

const numbersAfter = (last: number, count: number) => Array.from({ length: count }, (_, at) => last + 1 + at);

/** `order` gives, for each slot of the statement, the part of the key that fills it. */
function prepareSelect(db: Sqlite.Database, { parts, text }: KeyedSelect) {
  const order: number[] = [];
  const key: Record<string, string> = {};
  for (const [at, part] of Object.keys(parts).entries()) {
    Object.defineProperty(key, part, { get: () => order.push(at) && "?" });
  }
  return { statement: db.prepare<SqlValue[]>(text(key)).raw(), order };
}

export function sqlOn(db: Sqlite.Database): Sql {
  const statements = new Map<string, Statement>();
  const selects = new Map<KeyedSelect, ReturnType<typeof prepareSelect>>();
  const inserts = new Map<BulkInsert, Statement>();

  function prepared(text: string): Statement {
    const known = statements.get(text);
    if (known) return known;
    if (statements.size >= MAX_STATEMENTS) statements.clear();
    const statement = db.prepare<SqlValue[]>(text);
    statements.set(text, statement);
    return statement;
  }

  function arrivals(count: number): number[] {
    if (count === 0) return [];
    const { last } = prepared("SELECT last FROM arrival").get() as { last: number };
    prepared("UPDATE arrival SET last = ?").run(last + count);
    return numbersAfter(last, count);
  }

  return withCodec({
    get: async <Row>(text: string, ...values: SqlValue[]) => prepared(text).get(...values) as Row,
    all: async <Row>(text: string, ...values: SqlValue[]) => prepared(text).all(...values) as Row[],
    async selectEach<Row>(select: KeyedSelect, keys: SqlValue[][]) {
      const known = selects.get(select) ?? prepareSelect(db, select);
      selects.set(select, known);
      const { statement, order } = known;
      return keys.map((key) => statement.all(...order.map((at) => key[at] as SqlValue)) as Row[]);
    },
    run: async (text, ...values) => prepared(text).run(...values).changes,
    post: async (text, ...values) => void prepared(text).run(...values),
    async insertAll(insert, rows) {
      let statement = inserts.get(insert);
      if (!statement) {
        const columns = Object.keys(insert.columns);
        const onConflict = insert.skipsKnown ? "ON CONFLICT DO NOTHING" : "";
        statement = db.prepare(`${insertInto(insert.table, columns)} ${onConflict}`);
        inserts.set(insert, statement);
      }
      for (const row of rows) statement.run(...row);
    },
    async takeIds(table, count) {
      if (count === 0) return [];
      const row = prepared("SELECT seq FROM sqlite_sequence WHERE name = ?").get(table) as { seq: number } | undefined;
      return numbersAfter(row?.seq ?? 0, count);
    },
    lock: async () => {},
    now: async () => Date.now(),
    nextArrival: async () => arrivals(1)[0] as number,
    takeArrivals: async (count) => ({ arrivals: arrivals(count), uncommitted: [], now: Date.now() }),
    awaitArrivals: async () => {},
  });
}

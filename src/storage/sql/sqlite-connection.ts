import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import Sqlite from "better-sqlite3";
import { messageOf, TroikaError } from "../../core/errors.js";
import { migrations, readableFormat } from "./migrations.js";
import type { Sql, SqlValue } from "./sql.js";

/** "Trka", in the file's header. It keeps Troika from adding its tables to some other program's database. */
const APPLICATION_ID = 0x54726b61;
const BUSY_TIMEOUT_MS = 10_000;
const MAX_STATEMENTS = 1000;

const steps = migrations({ serial: "INTEGER PRIMARY KEY AUTOINCREMENT", clustered: "WITHOUT ROWID" });

export function connect(file: string, role: "writer" | "reader"): Sqlite.Database {
  try {
    if (role === "reader") return new Sqlite(file, { readonly: true, timeout: BUSY_TIMEOUT_MS });
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const db = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
    // Before any setting that would write to a file that is not ours to change.
    const format = db.transaction(() => formatOf(db))();
    startWriteAheadLog(db);
    db.pragma("synchronous = FULL");
    db.pragma("secure_delete = ON");
    // Below a gigabyte of data, a commit that split a page looks through the whole cache, so a larger one costs more.
    db.pragma("cache_size = -16384");
    db.pragma("temp_store = MEMORY");
    if (format < steps.length) db.transaction(() => migrate(db)).immediate();
    return db;
  } catch (error) {
    if (error instanceof TroikaError) throw error;
    const isUnbuilt = /bindings file|NODE_MODULE_VERSION/.test(messageOf(error));
    throw new TroikaError("BAD_STORE", {
      message: `The store ${file} cannot be opened: ${messageOf(error)}.`,
      hint: isUnbuilt
        ? "SQLite's driver is not built for this Node. Run `npm rebuild better-sqlite3`."
        : "Check `store` in troika.yaml, and that its folder can be written to.",
    });
  }
}

/** SQLite does not wait for a lock here, so two processes that create one store together must take turns. */
function startWriteAheadLog(db: Sqlite.Database): void {
  const giveUpAt = Date.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (!(error instanceof Sqlite.SqliteError) || error.code !== "SQLITE_BUSY" || Date.now() > giveUpAt) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

function formatOf(db: Sqlite.Database): number {
  const isEmpty = db.prepare("SELECT 1 FROM sqlite_schema LIMIT 1").get() === undefined;
  if (isEmpty) return 0;
  if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) {
    throw new TroikaError("BAD_STORE", {
      message: `${db.name} is another program's database.`,
      hint: "Point `store` in troika.yaml at a file of Troika's own.",
    });
  }
  return readableFormat(db.name, db.pragma("user_version", { simple: true }) as number, steps.length);
}

function migrate(db: Sqlite.Database): void {
  // Another process may have migrated since the first look.
  const format = formatOf(db);
  if (format === 0) db.exec("CREATE TABLE arrival (last INTEGER NOT NULL); INSERT INTO arrival VALUES (0)");
  for (const step of steps.slice(format)) db.exec(step);
  db.pragma(`application_id = ${APPLICATION_ID}`);
  db.pragma(`user_version = ${steps.length}`);
}

export function sqlOn(db: Sqlite.Database): Sql {
  const statements = new Map<string, Sqlite.Statement<SqlValue[]>>();
  function prepared(text: string): Sqlite.Statement<SqlValue[]> {
    let statement = statements.get(text);
    if (statement) return statement;
    if (statements.size >= MAX_STATEMENTS) statements.clear();
    statement = db.prepare<SqlValue[]>(text);
    statements.set(text, statement);
    return statement;
  }
  return {
    get: async <Row>(text: string, ...values: SqlValue[]) => prepared(text).get(...values) as Row,
    all: async <Row>(text: string, ...values: SqlValue[]) => prepared(text).all(...values) as Row[],
    run: async (text, ...values) => prepared(text).run(...values).changes,
    post: async (text, ...values) => void prepared(text).run(...values),
    insert: async (_serial, text, ...values) => Number(prepared(text).run(...values).lastInsertRowid),
    lock: async () => {},
    now: async () => Date.now(),
    async nextArrival() {
      prepared("UPDATE arrival SET last = last + 1").run();
      return (prepared("SELECT last AS position FROM arrival").get() as { position: number }).position;
    },
  };
}

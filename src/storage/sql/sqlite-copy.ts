import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type Sqlite from "better-sqlite3";
import { messageOf, TroikaError } from "../../core/errors.js";
import { insertInto } from "./clauses.js";
import type { Duplicate, Lend, Original, Row } from "./copy.js";
import { connect } from "./sqlite-connection.js";
import { sqlOn } from "./sqlite-statements.js";

const PAGE = { rows: 1000, characters: 4_000_000 };

function* pagesOf(db: Sqlite.Database, table: string): Generator<Row[]> {
  let page: Row[] = [];
  let characters = 0;
  for (const row of db.prepare<[], Row>(`SELECT * FROM ${table}`).iterate()) {
    page.push(row);
    for (const value of Object.values(row)) characters += typeof value === "string" ? value.length : 0;
    if (page.length < PAGE.rows && characters < PAGE.characters) continue;
    yield page;
    page = [];
    characters = 0;
  }
  if (page.length > 0) yield page;
}

/** These two block the event loop, and are for a command. Other processes go on writing meanwhile. */
export const sqliteOriginal =
  (file: string): Lend<Original> =>
  async (work) => {
    const db = connect(file, "writer");
    const counters = db.prepare<[], [string, number]>(
      "SELECT name, seq FROM sqlite_sequence UNION ALL SELECT 'arrival', last FROM arrival",
    );
    try {
      db.exec("BEGIN");
      return await work({
        pages: (table) => pagesOf(db, table),
        counters: async () => Object.fromEntries(counters.raw().all()),
      });
    } finally {
      db.close();
    }
  };

function startDraft(file: string): string {
  const refuse = (message: string, hint: string) => new TroikaError("BAD_STORE", { message, hint });
  // SQLite would lay a log that was left behind over the new file.
  const taken = [file, `${file}-wal`].find((path) => existsSync(path));
  if (taken) throw refuse(`"${taken}" exists already.`, "Name another file, or move that one away.");
  const draft = `${file}.${randomUUID()}.part`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, "", { mode: 0o600 });
    return draft;
  } catch (error) {
    throw refuse(`"${file}" cannot be made: ${messageOf(error)}.`, "Check that its folder can be written to.");
  }
}

/** The file appears only once it is whole. */
export const sqliteDuplicate =
  (file: string): Lend<Duplicate> =>
  async (work) => {
    const draft = startDraft(file);
    let db: Sqlite.Database | undefined;
    try {
      db = connect(draft, "writer");
      // A log would hold the whole store a second time.
      db.pragma("journal_mode = DELETE");
      const sql = sqlOn(db);
      db.exec("BEGIN");
      const result = await work({
        async insert(table, rows) {
          const columns = Object.keys(rows[0] ?? {});
          const text = insertInto(table, columns);
          for (const row of rows) await sql.run(text, ...Object.values(row));
        },
        async setCounters({ arrival = 0, ...serials }) {
          await sql.run("UPDATE arrival SET last = ?", arrival);
          await sql.run("DELETE FROM sqlite_sequence");
          for (const [name, last] of Object.entries(serials)) {
            await sql.run("INSERT INTO sqlite_sequence VALUES (?, CAST(? AS INTEGER))", name, last);
          }
        },
      });
      db.exec("COMMIT").close();
      renameSync(draft, file);
      return result;
    } finally {
      db?.close();
      rmSync(draft, { force: true });
    }
  };

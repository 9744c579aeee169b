import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type Sqlite from "better-sqlite3";
import { messageOf, TroikaError } from "../../core/errors.js";
import { insertInto } from "../sql/clauses.js";
import type { Duplicate, Opener, Original, Row } from "../sql/copy.js";
import { connect, connectAsItIs, finishMigration } from "./connection.js";
import { sqlOn } from "./statements.js";

const PAGE = { rows: 1000, characters: 4_000_000 };
/** In one step, or each commit of another process would start the backup again. */
const ALL_PAGES = 2 ** 31 - 1;

function* pagesOf(db: Sqlite.Database, table: string): Generator<Row[]> {
  let page: Row[] = [];
  let characters = 0;
  for (const row of db.prepare<[], Row>(`SELECT * FROM ${table}`).iterate()) {
    page.push(row);
    for (const value of Object.values(row)) characters += typeof value === "number" ? 0 : (value?.length ?? 0);
    if (page.length < PAGE.rows && characters < PAGE.characters) continue;
    yield page;
    page = [];
    characters = 0;
  }
  if (page.length > 0) yield page;
}

/** These two block the event loop, and are for a command. Other processes go on writing meanwhile. */
export const sqliteOriginal =
  (file: string): Opener<Original> =>
  async (work) => {
    let { db, isCurrent } = connectAsItIs(file);
    let scratch: string | undefined;
    try {
      // It may be the only backup, and the release that made it must still be able to read it.
      if (!isCurrent) {
        scratch = mkdtempSync(join(tmpdir(), "troika-"));
        await db.backup(join(scratch, "store.db"), { progress: () => ALL_PAGES });
        db.close();
        db = connect(join(scratch, "store.db"), "writer");
        await finishMigration(db);
      }
      const counters = db.prepare<[], [string, number]>(
        "SELECT name, seq FROM sqlite_sequence UNION ALL SELECT 'arrival', last FROM arrival",
      );
      db.exec("BEGIN");
      return await work({
        pages: (table) => pagesOf(db, table),
        counters: async () => Object.fromEntries(counters.raw().all()),
      });
    } finally {
      db.close();
      if (scratch) rmSync(scratch, { recursive: true, force: true });
    }
  };

function startDraft(file: string): string {
  const refuse = (message: string, hint: string) => new TroikaError("BAD_STORE", { message, hint });
  // SQLite would lay a log that was left behind over the new file.
  const taken = [file, `${file}-wal`].find((path) => existsSync(path));
  if (taken) throw refuse(`"${taken}" exists already.`, "Name another file, or move that one away.");
  const temporary = `${file}.${randomUUID()}.part`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(temporary, "", { mode: 0o600 });
    return temporary;
  } catch (error) {
    throw refuse(`"${file}" cannot be made: ${messageOf(error)}.`, "Check that its folder can be written to.");
  }
}

/** The file appears only once it is whole. */
export const sqliteDuplicate =
  (file: string): Opener<Duplicate> =>
  async (work) => {
    const temporary = startDraft(file);
    let db: Sqlite.Database | undefined;
    try {
      db = connect(temporary, "writer");
      // A log would hold the whole store a second time.
      db.pragma("journal_mode = DELETE");
      const sql = sqlOn(db);
      db.exec("BEGIN");
      const result = await work({
        sql,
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
      renameSync(temporary, file);
      return result;
    } finally {
      db?.close();
      rmSync(temporary, { force: true });
    }
  };

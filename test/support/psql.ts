import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import pg from "pg";
import { findProgram } from "./programs.js";

type Value = string | number | Buffer | null;

function literal(value: Value): string {
  if (Buffer.isBuffer(value)) return `decode('${value.toString("hex")}', 'hex')`;
  return typeof value === "string" ? pg.escapeLiteral(value) : String(value);
}

/** As much of better-sqlite3 as tests use to look into a store, on PostgreSQL. Like it, this blocks. */
export function psqlClient(url: string) {
  const psql = join(dirname(realpathSync(findProgram("postgres"))), "psql");
  const exec = (text: string) =>
    execFileSync(psql, ["-XqAt", "-v", "ON_ERROR_STOP=1", url], {
      input: `SET search_path = troika; ${text}`,
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });

  function prepare(text: string, plucks = false) {
    const filled = (values: Value[]) =>
      text.replace(/'[^']*'|\?|(?<!:)[:@](\w+)/g, (found, name?: string) => {
        if (name) return literal(Object(values[0])[name] ?? null);
        return found === "?" ? literal(values.shift() ?? null) : found;
      });
    const all = (...values: Value[]): unknown[] =>
      JSON.parse(exec(`SELECT COALESCE(json_agg(found), '[]') FROM (${filled(values)}) AS found`)).map((row: object) =>
        plucks ? Object.values(row)[0] : row,
      );
    return {
      all,
      get: (...values: Value[]) => all(...values)[0],
      run: (...values: Value[]) => exec(filled(values)),
      pluck: () => prepare(text, true),
    };
  }
  // Each statement commits by itself.
  return { exec, prepare, transaction: <Work>(work: Work) => work };
}

// Puts PostgreSQL in SQLite's place where the runtime picks its adapter: see on-postgres.ts.
import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { register } from "node:module";
import { dirname } from "node:path";

const nameFor = (file) => `test_${hash("sha1", file)}`;
export const urlFor = (file) => process.env.TEST_POSTGRES.replace(/\w+$/, nameFor(file));

/** The empty file tells commands that the project has a store. */
export async function createFor(file) {
  const { default: pg } = await import("pg");
  const client = new pg.Client(process.env.TEST_POSTGRES);
  await client.connect();
  await client.query("SELECT pg_advisory_lock(1)");
  const { rowCount } = await client.query("SELECT 1 FROM pg_database WHERE datname = $1", [nameFor(file)]);
  if (rowCount === 0) await client.query(`CREATE DATABASE ${nameFor(file)}`);
  await client.end();
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, "");
  return urlFor(file);
}

export const isSqliteOfRuntime = (specifier, importer = "") =>
  specifier.endsWith("/sqlite/sqlite.js") && /\/runtime\/store\.[jt]s$/.test(importer);

export const standIn = (adapter, helper) => `
  import { openPostgres } from ${JSON.stringify(adapter)};
  import { createFor } from ${JSON.stringify(helper)};
  export const openSqlite = async (file) => openPostgres(await createFor(file));`;

/** Node's hook, for the processes that tests start. */
export function resolve(specifier, context, next) {
  if (!isSqliteOfRuntime(specifier, context.parentURL)) return next(specifier, context);
  const source = standIn(new URL("../storage/sql/postgres.js", context.parentURL), import.meta.url);
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}

if (import.meta.url.endsWith("?register")) register(import.meta.url.replace("?register", ""));

// The store of a test's project that names none. With TEST_STORE=postgres it is a database of that folder's own.
import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseDocument } from "yaml";
import { psqlClient } from "./psql.js";

export const isOnPostgres = process.env.TEST_STORE === "postgres";

const SQLITE = "sqlite:.troika/troika.db";
const FROM_VARIABLE = `\${TEST_STORE_URL:-${SQLITE}}`;
const created = new Set<string>();

export function defaultStore(dir: string): string {
  if (!isOnPostgres) return SQLITE;
  const server = process.env.TEST_POSTGRES as string;
  const name = `test_${hash("sha1", resolve(dir))}`;
  if (!created.has(name)) psqlClient(server).exec(`CREATE DATABASE ${name}`);
  created.add(name);
  return server.replace(/\w+$/, name);
}

const fileIn = (dir: string) => join(dir, "troika.yaml");
const storeIn = (dir: string) => parseDocument(readFileSync(fileIn(dir), "utf8")).get("store");
const isDefault = (store: unknown) => store === undefined || store === FROM_VARIABLE;

/** For a runtime in this process, of a project's folder or of its keys. */
export function storeOptions(dir: string, project: string | { store?: string } = dir): { store?: string } {
  if (!isOnPostgres) return {};
  const named = typeof project === "string" ? existsSync(fileIn(dir)) && storeIn(dir) : project.store;
  return isDefault(named) ? { store: defaultStore(dir) } : {};
}

/** For a command. The temporary project among its arguments is made to read its store from a variable. */
export function storeVariables(args: string[], cwd = "."): Record<string, string> {
  if (!isOnPostgres) return {};
  const dir = args
    .map((arg) => resolve(cwd, arg))
    .find((path) => path.startsWith(tmpdir()) && existsSync(fileIn(path)));
  if (!dir || !isDefault(storeIn(dir))) return {};
  if (storeIn(dir) === undefined) {
    // As text, so that every line keeps its number.
    const [text, entry] = [readFileSync(fileIn(dir), "utf8"), `"store": "${FROM_VARIABLE}"`];
    writeFileSync(fileIn(dir), text.startsWith("{") ? `{${entry}, ${text.slice(1)}` : `${text}\n${entry}\n`);
  }
  return { TEST_STORE_URL: defaultStore(dir) };
}

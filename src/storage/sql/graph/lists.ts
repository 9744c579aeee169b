import { LATEST } from "../../../graph/events/event.js";
import type { GraphStore, Lookup } from "../../../graph/store.js";
import { keyedSelect } from "../bulk.js";
import { journalAction } from "../journal/chain.js";
import type { Sql } from "../sql.js";

const LISTED = keyedSelect(
  { hash: "text", list: "text", value: "text", asOf: "int" },
  (k) => `SELECT 1 FROM list_values WHERE list = (SELECT id FROM lists WHERE hash = ${k.hash}) AND value = ${k.value}
    UNION ALL SELECT 1 FROM list_entries WHERE list = ${k.list} AND value = ${k.value}
      AND added <= ${k.asOf} AND (removed IS NULL OR removed > ${k.asOf})`,
);

export async function lookUpAsOf(sql: Sql, lookups: (Lookup & { asOf: number })[]): Promise<boolean[]> {
  const keys = lookups.map(({ hash, list, value, asOf }) => [hash, list, value, asOf]);
  return (await sql.selectEach(LISTED, keys)).map((rows) => rows.length > 0);
}

export const lookUp = (sql: Sql, lookups: Lookup[]) =>
  lookUpAsOf(
    sql,
    lookups.map((lookup) => ({ ...lookup, asOf: LATEST })),
  );

/** Says whether all of the list's values are stored. */
export async function declareList(sql: Sql, hash: string): Promise<boolean> {
  await sql.post("INSERT INTO lists (hash, is_whole) VALUES (?, 0) ON CONFLICT DO NOTHING", hash);
  return (await sql.get("SELECT 1 FROM lists WHERE hash = ? AND is_whole = 1", hash)) !== undefined;
}

export async function addListValues(sql: Sql, part: { hash: string; values: string[]; isLast: boolean }) {
  for (const value of part.values) {
    await sql.post(
      "INSERT INTO list_values SELECT id, ? FROM lists WHERE hash = ? ON CONFLICT DO NOTHING",
      ...[value, part.hash],
    );
  }
  if (part.isLast) await sql.post("UPDATE lists SET is_whole = 1 WHERE hash = ?", part.hash);
}

/** A value that is both added and removed ends up off the list. */
export async function editList(sql: Sql, { list, add, remove, by }: Parameters<GraphStore["editList"]>[0]) {
  await sql.lock([`list:${list}`]);
  const arrival = await sql.nextArrival();
  const isOn = "list = ? AND value = ? AND removed IS NULL";
  let added = 0;
  let removed = 0;
  for (const value of add) {
    if (await sql.get(`SELECT 1 FROM list_entries WHERE ${isOn}`, list, value)) continue;
    added += await sql.run("INSERT INTO list_entries VALUES (?, ?, ?, NULL)", list, value, arrival);
  }
  for (const value of remove) {
    removed += await sql.run(`UPDATE list_entries SET removed = ? WHERE ${isOn}`, arrival, list, value);
  }
  // The values may name people, and the operators' journal is never erased.
  if (added + removed > 0) await journalAction(sql, "list_edited", by, { list, added, removed });
  return added + removed;
}

export async function listEntries(sql: Sql, { list, after, limit }: { list: string; after?: string; limit: number }) {
  const rows = await sql.all<{ value: string }>(
    `SELECT value FROM list_entries WHERE list = ? AND value ${after === undefined ? ">=" : ">"} ? AND removed IS NULL
     ORDER BY value LIMIT ?`,
    ...[list, after ?? "", limit],
  );
  return rows.map(({ value }) => value);
}

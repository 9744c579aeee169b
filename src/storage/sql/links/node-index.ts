import type { IndexEntry, NodeIndex } from "../../../graph/links/node-index.js";
import type { Sql } from "../sql.js";

export async function putInIndex(sql: Sql, entries: IndexEntry[]): Promise<void> {
  for (const { valueHash, type, node } of entries) {
    await sql.post(
      "INSERT INTO node_index VALUES (?, ?, ?) ON CONFLICT (value_hash, type) DO UPDATE SET node = excluded.node",
      ...[valueHash, type, node],
    );
  }
}

export async function findInIndex(sql: Sql, query: Parameters<NodeIndex["find"]>[0]): Promise<IndexEntry[]> {
  const entries = await sql.all<IndexEntry>(
    `SELECT type, value_hash AS "valueHash", node FROM node_index WHERE value_hash = ? ORDER BY type`,
    query.valueHash,
  );
  return entries.filter(({ type }) => type === (query.type ?? type));
}

export async function removeFromIndex(sql: Sql, entries: Parameters<NodeIndex["remove"]>[0]): Promise<void> {
  for (const { valueHash, type } of entries) {
    await sql.post("DELETE FROM node_index WHERE value_hash = ? AND type = ?", valueHash, type);
  }
}

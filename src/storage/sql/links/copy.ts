import { valueHashOf } from "../../../graph/links/node-index.js";
import { insertInto } from "../clauses.js";
import { newRevision } from "../graph/settings.js";
import type { Sql, SqlValue } from "../sql.js";
import { putInIndex } from "./node-index.js";
import { endOf } from "./nodes.js";

const NODES_AT_ONCE = 2000;

/** Each table, the column that names its node, and whether its rows can come from events. */
const TABLES = [
  ["nodes", "id", false],
  ["links", "node", true],
  ["ended_links", "node", false],
  ["entity_marks", "node", true],
  ["risk_patterns", "node", false],
] as const;

type Rows = Record<string, SqlValue>[];
type LinkCopy = Partial<Record<(typeof TABLES)[number][0] | "imported_link_types", Rows>>;

export interface LinkCopyPage {
  copy: LinkCopy;
  next?: number;
}

/** One stretch of the graph, without what these subgraphs' events gave. A scratch store makes that again its own way. */
export async function readLinkCopy(
  sql: Sql,
  { from, subgraphs }: { from: number; subgraphs: string[] },
): Promise<LinkCopyPage> {
  const copy: LinkCopy = from === 0 ? { imported_link_types: await sql.all("SELECT * FROM imported_link_types") } : {};
  const to = from + NODES_AT_ONCE;
  for (const [table, node, hasOrigin] of TABLES) {
    const rows = await sql.all<Rows[number]>(`SELECT * FROM ${table} WHERE ${node} >= ? AND ${node} < ?`, from, to);
    copy[table] = rows.filter(({ origin }) => !hasOrigin || !subgraphs.includes(String(origin)));
  }
  return {
    copy,
    next: (await sql.get<{ id: number | null }>("SELECT MIN(id) AS id FROM nodes WHERE id >= ?", to))?.id ?? undefined,
  };
}

export async function writeLinkCopy(sql: Sql, copy: LinkCopy): Promise<void> {
  for (const [table, rows] of Object.entries(copy)) {
    const columns = Object.keys(rows[0] ?? {});
    const insert = insertInto(table, columns);
    for (const row of rows) await sql.post(insert, ...Object.values(row));
  }
  for (const { id, type, value } of copy.nodes ?? []) {
    const end = endOf(String(type), String(value));
    await putInIndex(sql, [{ type: end.type, valueHash: valueHashOf(end.id), node: Number(id) }]);
  }
  await newRevision(sql);
}

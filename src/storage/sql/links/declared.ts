import type { LinkRows } from "../../../graph/links/rows.js";
import { definitionsOf, type LinkNeeds, MARKS } from "../../../graph/links/store.js";
import { newRevision } from "../graph/settings.js";
import type { Sql } from "../sql.js";
import { IS_UNUSED, pruneNodes } from "./nodes.js";

/** What a changed definition made is dropped, and made again from the events. */
export async function declareLinks(sql: Sql, { subgraph, ...needs }: LinkNeeds & { subgraph: string }) {
  const sources = await sql.all<{ type: string; definition: string }>(
    "SELECT type, definition FROM link_sources WHERE subgraph = ?",
    subgraph,
  );
  const stored = new Map(sources.map(({ type, definition }) => [type, definition]));
  for (const [type, definition] of definitionsOf(needs)) {
    if (stored.get(type) === definition) continue;
    await sql.post(
      `INSERT INTO link_sources VALUES (?, ?, ?, 0, (SELECT COALESCE(MAX(id), 0) FROM events))
       ON CONFLICT (subgraph, type) DO UPDATE
       SET definition = excluded.definition, done_to = 0, last_event = excluded.last_event`,
      ...[subgraph, type, definition],
    );
    await newRevision(sql);
    if (!stored.has(type)) continue;
    if (type === MARKS) await sql.post("DELETE FROM entity_marks WHERE origin = ?", subgraph);
    else await sql.post("DELETE FROM links WHERE origin = ? AND type = ?", subgraph, type);
    const unused = await sql.all<{ id: number }>(`SELECT id FROM nodes WHERE ${IS_UNUSED}`);
    await pruneNodes(
      sql,
      unused.map(({ id }) => id),
    );
  }
}

export const readUnlinked = (sql: Sql, subgraph: string) =>
  sql.get<{ type: string; done_to: number; last_event: number }>(
    "SELECT type, done_to, last_event FROM link_sources WHERE subgraph = ? AND done_to < last_event ORDER BY type LIMIT 1",
    subgraph,
  );

export async function noteLinked(sql: Sql, { subgraph, type, to }: Parameters<LinkRows["noteLinked"]>[0]) {
  await sql.post("UPDATE link_sources SET done_to = ? WHERE subgraph = ? AND type = ?", to, subgraph, type);
  await newRevision(sql);
}

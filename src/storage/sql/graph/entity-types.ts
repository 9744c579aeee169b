import type { GraphRows } from "../../../graph/events/rows.js";
import type { Sql } from "../sql.js";
import { ensureRevision, newRevision } from "./settings.js";
import { removeEntries } from "./timeline.js";

export async function declareEntityTypes(sql: Sql, args: { subgraph: string; sources: Record<string, string> }) {
  let changes = 0;
  for (const [name, source] of Object.entries(args.sources)) {
    changes += await sql.run(
      `INSERT INTO entity_types VALUES (?, ?, ?, (SELECT COALESCE(MAX(id), 0) FROM events))
       ON CONFLICT (subgraph, name) DO UPDATE SET source = excluded.source, unindexed_to = excluded.unindexed_to
       WHERE entity_types.source <> excluded.source`,
      ...[args.subgraph, name, source],
    );
  }
  await (changes > 0 ? newRevision : ensureRevision)(sql);
}

export async function readUnindexed(sql: Sql, subgraph: string) {
  const types = await sql.all<{ name: string; unindexed_to: number }>(
    "SELECT name, unindexed_to FROM entity_types WHERE subgraph = ? AND unindexed_to > 0",
    subgraph,
  );
  return { to: Math.max(0, ...types.map((type) => type.unindexed_to)), types: types.map(({ name }) => name) };
}

export async function reindexEvents(sql: Sql, change: Parameters<GraphRows["reindexEvents"]>[0]): Promise<void> {
  const { subgraph, unindexedTo } = change;
  for (const [id, entities] of change.entities)
    await sql.post("UPDATE events SET entities = ? WHERE id = ?", entities, id);
  await removeEntries(sql, change.removed);
  await sql.post(
    "UPDATE entity_types SET unindexed_to = ? WHERE subgraph = ? AND unindexed_to > ?",
    ...[unindexedTo, subgraph, unindexedTo],
  );
}

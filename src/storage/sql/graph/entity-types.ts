import { own } from "../../../core/json.js";
import { idOf } from "../../../graph/facts/ids.js";
import type { NewEvent } from "../../../graph/store.js";
import type { Sql } from "../sql.js";
import { EVENT_COLUMNS, type EventRow, entityKeysOf, labelsOf, lockEntities, lockKeys, parseEvent } from "./events.js";
import { evaluate } from "./expressions.js";
import { dropSeriesOfTypes } from "./series.js";
import { addMarks, marksOf, removeMarks } from "./timeline.js";

/** A request that arrives meanwhile waits for one chunk at most. */
const EVENTS_AT_ONCE = 500;

interface EntityType {
  name: string;
  source: string;
  /** Events up to this id may lack the type, or have an id by its former source. */
  unindexed_to: number;
}

const typesOf = (sql: Sql, subgraph: string) =>
  sql.kept<EntityType>("SELECT name, source, unindexed_to FROM entity_types WHERE subgraph = ?", subgraph);

function withIds<Event extends NewEvent>(event: Event, types: readonly EntityType[]): Event {
  const entities = new Map(Object.entries(event.entities));
  for (const { name, source } of types) {
    const id = idOf(evaluate(source, event.input));
    if (id === undefined) entities.delete(name);
    else entities.set(name, id);
  }
  return { ...event, entities: Object.fromEntries(entities) };
}

/** Gives the ids of the latest entity types, so that a run on an older graph version leaves no gap in their index. */
export const withDeclaredIds = async (sql: Sql, event: NewEvent) => withIds(event, await typesOf(sql, event.subgraph));

export async function declareEntityTypes(sql: Sql, args: { subgraph: string; sources: Record<string, string> }) {
  for (const [name, source] of Object.entries(args.sources)) {
    await sql.post(
      `INSERT INTO entity_types VALUES (?, ?, ?, (SELECT COALESCE(MAX(id), 0) FROM events))
       ON CONFLICT (subgraph, name) DO UPDATE SET source = excluded.source, unindexed_to = excluded.unindexed_to
       WHERE entity_types.source <> excluded.source`,
      ...[args.subgraph, name, source],
    );
  }
}

/** Indexes one chunk of stored events, newest first, and says whether any are left. */
export async function indexEvents(sql: Sql, subgraph: string): Promise<boolean> {
  await sql.lock([`entity_types:${subgraph}`]);
  const types = await typesOf(sql, subgraph);
  const to = Math.max(0, ...types.map((type) => type.unindexed_to));
  if (to === 0) return false;
  // Other subgraphs' events count towards the chunk, or a small subgraph's chunk would read the whole table.
  const rows = await sql.all<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE id <= ? ORDER BY id DESC LIMIT ?`,
    ...[to, EVENTS_AT_ONCE],
  );
  const changes = rows
    .filter((row) => row.subgraph === subgraph)
    .map(parseEvent)
    .map((before) => ({ before, after: withIds(before, types) }))
    .filter(({ before, after }) => JSON.stringify(before.entities) !== JSON.stringify(after.entities));
  await lockKeys(
    sql,
    changes.map(({ before }) => before.key),
  );
  await lockEntities(sql, changes.flatMap(({ before, after }) => [before, after]).flatMap(entityKeysOf));
  for (const { before, after } of changes) {
    await sql.post("UPDATE events SET entities = ? WHERE id = ?", JSON.stringify(after.entities), after.id);
    const labels = await labelsOf(sql, after.key);
    // An id that has changed may be among the samples of any of the event's marks.
    const hasOnlyGained = Object.keys(onlyIdsNotIn(before, after).entities).length === 0;
    if (!hasOnlyGained) await removeMarks(sql, marksOf(before, labels));
    await addMarks(sql, marksOf(hasOnlyGained ? onlyIdsNotIn(after, before) : after, labels));
  }
  const left = (rows[EVENTS_AT_ONCE - 1]?.id ?? 1) - 1;
  await sql.post(
    "UPDATE entity_types SET unindexed_to = ? WHERE subgraph = ? AND unindexed_to > ?",
    ...[left, subgraph, left],
  );
  if (left > 0) return true;
  // Only now, or a hot entity's series would be built again after every chunk.
  const indexed = types.filter((type) => type.unindexed_to > 0).map(({ name }) => name);
  await dropSeriesOfTypes(sql, subgraph, indexed);
  return false;
}

function onlyIdsNotIn<Event extends NewEvent>(event: Event, other: Event): Event {
  const ids = Object.entries(event.entities).filter(([type, id]) => own(other.entities, type) !== id);
  return { ...event, entities: Object.fromEntries(ids) };
}

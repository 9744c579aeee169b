import { own } from "../../../core/json.js";
import { definitionsOf, type LinkDefinition, type LinkNeeds, MARKS } from "../../../graph/links/store.js";
import {
  EVENT_COLUMNS,
  type EventRow,
  LATEST,
  labelsOf,
  parseEvent,
  type StoredEvent,
  type StoredLabel,
} from "../graph/events.js";
import { evaluate } from "../graph/expressions.js";
import type { Sql } from "../sql.js";
import { dropCaches, noteChanges } from "./adjacency.js";
import { ensureNode, IS_UNUSED, lockLinks, pruneNodes } from "./nodes.js";
import { insertLink, storedWeight, versionsOf } from "./rows.js";

/** A request that arrives meanwhile waits for one chunk at most. */
const EVENTS_AT_ONCE = 500;

export interface LinkSource {
  type: string;
  definition: string;
  /** Events from after `done_to` up to `last_event` were stored before it was declared, and are still to be read. */
  done_to: number;
  last_event: number;
}

export const sourcesOf = (sql: Sql, subgraph: string) =>
  sql.kept<LinkSource>("SELECT * FROM link_sources WHERE subgraph = ? ORDER BY type", subgraph);

async function markNodes(sql: Sql, event: StoredEvent, labels: StoredLabel[]): Promise<void> {
  for (const { label, time, arrival } of labels) {
    for (const [type, id] of Object.entries(event.entities)) {
      const node = await ensureNode(sql, { type, id });
      await sql.post(
        "INSERT INTO entity_marks VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        ...[node, label, Math.max(arrival, event.arrival), event.subgraph, time, LATEST, event.id],
      );
    }
  }
}

/** Gives the nodes whose links changed. An event adds a row only if it shows the link sooner or stronger. */
export async function addLinks(sql: Sql, event: StoredEvent, sources: readonly LinkSource[]): Promise<number[]> {
  const changed = [];
  for (const { type, definition } of sources) {
    if (type === MARKS) continue;
    const link: LinkDefinition = JSON.parse(definition);
    const [source, target] = [own(event.entities, link.source), own(event.entities, link.target)];
    const given = evaluate(link.weight, event.input);
    if (source === undefined || target === undefined || typeof given !== "number" || given <= 0) continue;
    const node = await ensureNode(sql, { type: link.source, id: source });
    const other = await ensureNode(sql, { type: link.target, id: target });
    const pair = { node, other, type, origin: event.subgraph };
    const { arrival, time } = event;
    const weight = storedWeight(given);
    const known = await versionsOf(sql, pair);
    if (known.some((row) => row.arrival <= arrival && row.time <= time && row.weight >= weight)) continue;
    await insertLink(sql, pair, { arrival, weight, time }, event.id);
    changed.push(node, other);
  }
  return changed;
}

/** `sources` are the store's own, so that a run on an older graph version leaves no gap. The links must be locked. */
export async function linkEvent(sql: Sql, event: StoredEvent, labels: StoredLabel[], sources: readonly LinkSource[]) {
  if (sources.length === 0) return;
  await noteChanges(sql, await addLinks(sql, event, sources));
  await markNodes(sql, event, labels);
}

/** Gives those of the events whose labels mark their entities. Call it before the label takes its arrival. */
export async function lockForMarks(sql: Sql, events: StoredEvent[]): Promise<StoredEvent[]> {
  const linked = [];
  for (const event of events) if ((await sourcesOf(sql, event.subgraph)).length > 0) linked.push(event);
  if (linked.length > 0) await lockLinks(sql);
  return linked;
}

export async function markLabelled(sql: Sql, events: StoredEvent[], label: StoredLabel): Promise<void> {
  for (const event of events) await markNodes(sql, event, [label]);
}

/** What a changed definition made is dropped, and made again from the events. */
export async function declareLinks(sql: Sql, { subgraph, ...needs }: LinkNeeds & { subgraph: string }) {
  await lockLinks(sql);
  const stored = new Map((await sourcesOf(sql, subgraph)).map(({ type, definition }) => [type, definition]));
  for (const [type, definition] of definitionsOf(needs)) {
    if (stored.get(type) === definition) continue;
    await sql.post(
      `INSERT INTO link_sources VALUES (?, ?, ?, 0, (SELECT COALESCE(MAX(id), 0) FROM events))
       ON CONFLICT (subgraph, type) DO UPDATE
       SET definition = excluded.definition, done_to = 0, last_event = excluded.last_event`,
      ...[subgraph, type, definition],
    );
    if (!stored.has(type)) continue;
    if (type === MARKS) await sql.post("DELETE FROM entity_marks WHERE origin = ?", subgraph);
    else await sql.post("DELETE FROM links WHERE origin = ? AND type = ?", subgraph, type);
    const unused = await sql.all<{ id: number }>(`SELECT id FROM nodes WHERE ${IS_UNUSED}`);
    await pruneNodes(
      sql,
      unused.map(({ id }) => id),
    );
    await dropCaches(sql);
  }
}

/** Reads one chunk of the events that came before a declaration, oldest first, and says whether any are left. */
export async function linkStoredEvents(sql: Sql, subgraph: string): Promise<boolean> {
  await lockLinks(sql);
  const source = (await sourcesOf(sql, subgraph)).find((each) => each.done_to < each.last_event);
  if (!source) return false;
  const rows = await sql.all<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE id > ? AND id <= ? ORDER BY id LIMIT ${EVENTS_AT_ONCE}`,
    ...[source.done_to, source.last_event],
  );
  const changed = [];
  for (const event of rows.filter((row) => row.subgraph === subgraph).map(parseEvent)) {
    if (source.type === MARKS) await markNodes(sql, event, await labelsOf(sql, event.key));
    else changed.push(...(await addLinks(sql, event, [source])));
  }
  await noteChanges(sql, changed);
  await sql.post(
    "UPDATE link_sources SET done_to = ? WHERE subgraph = ? AND type = ?",
    ...[rows[EVENTS_AT_ONCE - 1]?.id ?? source.last_event, subgraph, source.type],
  );
  return true;
}

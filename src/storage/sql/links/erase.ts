import { entityKey, NO_LABEL, type StoredEvent } from "../../../graph/events/event.js";
import type { Pair } from "../../../graph/links/rows.js";
import type { LinkEnd } from "../../../graph/links/store.js";
import { keyedSelect } from "../bulk.js";
import { EVENT_COLUMNS, type EventValues, eventFrom } from "../graph/events.js";
import { newRevision } from "../graph/settings.js";
import type { Sql } from "../sql.js";
import { findNode, pruneNodes, readEnds } from "./nodes.js";
import { bothEnds, deleteLink, nameOfPair } from "./rows.js";

type Row = Pair & { arrival: number; outgoing: number };

const EVENT_AT = keyedSelect(
  { entity: "text", subgraph: "text", time: "int", arrival: "int" },
  (k) => `SELECT ${EVENT_COLUMNS} FROM events WHERE id = (SELECT event FROM timeline
    WHERE entity = ${k.entity} AND subgraph = ${k.subgraph} AND label = '${NO_LABEL}' AND time = ${k.time} AND arrival = ${k.arrival})`,
);

/** It walks the track of the end that has fewer events, so the other may be a hub. */
export async function readEventsOfPair(sql: Sql, { node, other, origin }: Pair): Promise<StoredEvent[]> {
  const entities = (await readEnds(sql, [node, other])).map(({ type, id }) => entityKey(type, id));
  for (let limit = 16; ; limit *= 4) {
    for (const [at, entity] of entities.entries()) {
      const entries = await sql.all<{ time: number; arrival: number }>(
        `SELECT time, arrival FROM timeline WHERE entity = ? AND subgraph = ? AND label = ? LIMIT ${limit}`,
        ...[entity, origin, NO_LABEL],
      );
      if (entries.length === limit) continue;
      const keys = entries.map(({ time, arrival }) => [entities[1 - at] ?? "", origin, time, arrival]);
      const events = (await sql.selectEach<EventValues>(EVENT_AT, keys)).flat().map(eventFrom);
      return events.sort((a, b) => a.id - b.id);
    }
    if (entities.length === 0) return [];
  }
}

export async function unlinkEvents(sql: Sql, ids: number[]): Promise<{ pairs: Pair[]; nodes: number[] }> {
  const pairs = new Map<string, Pair>();
  const nodes = new Set<number>();
  for (const id of ids) {
    for (const link of await sql.all<Row>("SELECT * FROM links WHERE event = ?", id)) {
      await deleteLink(sql, link);
      pairs.set(nameOfPair(link), link);
      nodes.add(link.node).add(link.other);
    }
    const marks = await sql.all<{ node: number }>("DELETE FROM entity_marks WHERE event = ? RETURNING node", id);
    for (const { node } of marks) nodes.add(node);
  }
  if (nodes.size > 0) await newRevision(sql);
  return { pairs: [...pairs.values()], nodes: [...nodes] };
}

/**
 * Its links and marks go, past and imported ones too, and so do the patterns that name it.
 * Links to an entity under a legal hold stay. Gives the number of those entities.
 */
export async function eraseEntity(sql: Sql, entity: LinkEnd, isHeld?: (other: LinkEnd) => boolean): Promise<number> {
  const node = await findNode(sql, entity);
  if (node === undefined) return 0;
  const links = await sql.all<Row>("SELECT * FROM links WHERE node = ?", node);
  const ended = await sql.all<Row & { removed: number }>("SELECT * FROM ended_links WHERE node = ?", node);
  const others = new Set([...links, ...ended].map(({ other }) => other));
  const held = new Set<number>();
  if (isHeld) for (const other of others) if ((await readEnds(sql, [other])).some(isHeld)) held.add(other);

  for (const link of links) if (!held.has(link.other)) await deleteLink(sql, link);
  for (const link of ended) {
    for (const [from, to] of held.has(link.other) ? [] : bothEnds(link)) {
      await sql.post(
        "DELETE FROM ended_links WHERE node = ? AND type = ? AND removed = ? AND other = ?",
        ...[from, link.type, link.removed, to],
      );
    }
  }
  await sql.post("DELETE FROM entity_marks WHERE node = ?", node);
  await pruneNodes(sql, [...others, node]);
  await newRevision(sql);
  return held.size;
}

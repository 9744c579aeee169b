import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { JsonObject } from "../../../core/json.js";
import type { NewEvent } from "../../../graph/store.js";
import type { Sql } from "../sql.js";

export interface StoredEvent extends NewEvent {
  id: number;
  /** The events of one request share it. */
  arrival: number;
}

export interface EventRow extends Omit<StoredEvent, "entities" | "input"> {
  entities: string;
  input: string;
}

export interface StoredLabel {
  label: string;
  time: number;
  arrival: number;
}

export const EVENT_COLUMNS = "id, arrival, key, subgraph, time, entities, input";

/** Later than every position in the arrival sequence. */
export const LATEST = Number.MAX_SAFE_INTEGER;

export const parseEvent = (row: EventRow): StoredEvent => ({
  ...row,
  entities: JSON.parse(row.entities) as Record<string, string>,
  input: JSON.parse(row.input) as JsonObject,
});

/** 132 bits of a hash, so that an index's rows are small whatever a caller sends. */
export const shortHash = (...parts: unknown[]): string =>
  hash("sha256", JSON.stringify(parts), "base64url").slice(0, 22);

/** By type. One request asks for the key of each of its entities several times. */
const latestKeys = new LRUCache<string, { id: string; key: string }>({ max: 100 });

export function entityKey(type: string, id: string): string {
  const latest = latestKeys.get(type);
  if (latest?.id === id) return latest.key;
  const key = shortHash(type, id);
  latestKeys.set(type, { id, key });
  return key;
}

export const entityKeysOf = (event: NewEvent): string[] =>
  Object.entries(event.entities).map(([type, id]) => entityKey(type, id));

// Every operation locks event keys, then entities, each in order, so that no two wait for each other.
const lockAll = (sql: Sql, kind: string, names: string[]) =>
  sql.lock([...new Set(names)].sort().map((name) => `${kind}:${name}`));
export const lockKeys = (sql: Sql, keys: string[]) => lockAll(sql, "event", keys);
export const lockEntities = (sql: Sql, entities: string[]) => lockAll(sql, "entity", entities);

export async function findEvent(sql: Sql, { key, subgraph }: NewEvent): Promise<StoredEvent | undefined> {
  const row = await sql.get<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE key = ? AND subgraph = ?`,
    ...[key, subgraph],
  );
  return row && parseEvent(row);
}

export const eventsWithKey = async (sql: Sql, key: string): Promise<StoredEvent[]> =>
  (await sql.all<EventRow>(`SELECT ${EVENT_COLUMNS} FROM events WHERE key = ?`, key)).map(parseEvent);

export const labelsOf = (sql: Sql, key: string) =>
  sql.all<StoredLabel>("SELECT label, time, arrival FROM labels WHERE key = ? ORDER BY label", key);

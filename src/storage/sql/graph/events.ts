import type { StoredEvent, StoredLabel } from "../../../graph/events/event.js";
import type { GraphRows, KeyedLabel, StoredEvents } from "../../../graph/events/rows.js";
import { type BulkInsert, keyedSelect } from "../bulk.js";
import type { Sql } from "../sql.js";
import { ENTRIES } from "./timeline.js";

export const EVENT_COLUMNS = "id, arrival, key, subgraph, time, entities, input";
export type EventValues = [number, number, string, string, number, string, string];

export interface EventRow extends Omit<StoredEvent, "entities" | "input"> {
  entities: string;
  input: string;
}

export const parseEvent = (row: EventRow): StoredEvent => ({
  ...row,
  entities: JSON.parse(row.entities),
  input: JSON.parse(row.input),
});

export const eventFrom = ([id, arrival, key, subgraph, time, entities, input]: EventValues) =>
  parseEvent({ id, arrival, key, subgraph, time, entities, input });

export const lockEvents = (sql: Sql, keys: string[]) => sql.lock(keys.map((key) => `event:${key}`));
export const lockEntities = (sql: Sql, entities: string[]) => sql.lock(entities.map((entity) => `entity:${entity}`));

const EVENTS_WITH_KEY = keyedSelect({ key: "text" }, (k) => `SELECT ${EVENT_COLUMNS} FROM events WHERE key = ${k.key}`);
const LABELS_OF_KEY = keyedSelect(
  { key: "text" },
  (k) => `SELECT key, label, time, arrival FROM labels WHERE key = ${k.key} ORDER BY label`,
);

async function labelsOfAll(sql: Sql, keys: string[][]): Promise<KeyedLabel[]> {
  const found = await sql.selectEach<[string, string, number, number]>(LABELS_OF_KEY, keys);
  return found.flat().map(([key, label, time, arrival]) => ({ key, label, time, arrival }));
}

export const labelsOf = (sql: Sql, key: string) =>
  sql.all<StoredLabel>("SELECT label, time, arrival FROM labels WHERE key = ? ORDER BY label", key);

export async function findEvents(sql: Sql, all: string[]): Promise<StoredEvents> {
  const keys = all.map((key) => [key]);
  const [events, labels] = await Promise.all([
    sql.selectEach<EventValues>(EVENTS_WITH_KEY, keys),
    labelsOfAll(sql, keys),
  ]);
  return { events: events.flat().map(eventFrom), labels };
}

export async function readEventRange(sql: Sql, { subgraph, after, to }: Parameters<GraphRows["readEventRange"]>[0]) {
  const rows = await sql.all<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE id > ? AND id <= ? ORDER BY id`,
    after,
    to,
  );
  const events = rows.filter((row) => row.subgraph === subgraph).map(parseEvent);
  const keys = events.map(({ key }) => [key]);
  return { events, labels: await labelsOfAll(sql, keys) };
}

const EVENTS: BulkInsert = {
  table: "events",
  columns: { id: "int", arrival: "int", key: "text", subgraph: "text", time: "int", entities: "text", input: "bytes" },
};
const LABELS: BulkInsert = {
  table: "labels",
  columns: { key: "text", label: "text", time: "int", arrival: "int" },
  skipsKnown: true,
};

export async function appendEvents(sql: Sql, rows: Parameters<GraphRows["appendEvents"]>[0]): Promise<void> {
  const { events = [], labels = [], entries = [] } = rows;
  const encode = await sql.payloadEncoder();
  await sql.insertAll(
    EVENTS,
    events.map(([id, arrival, key, subgraph, time, entities, input]) => [
      id,
      arrival,
      key,
      subgraph,
      time,
      entities,
      encode(input),
    ]),
  );
  await sql.insertAll(
    LABELS,
    labels.map(({ key, label, time, arrival }) => [key, label, time, arrival]),
  );
  await sql.insertAll(ENTRIES, entries);
}

export const takeArrivals = (sql: Sql, { count, withUncommitted }: Parameters<GraphRows["takeArrivals"]>[0]) =>
  sql.takeArrivals(count, withUncommitted);

export const takeEventIds = (sql: Sql, count: number) => sql.takeIds("events", count);

import type { Sql } from "../sql.js";
import type { Measure, Subject } from "./aggregate.js";
import { entityKey, LATEST, type StoredEvent, type StoredLabel } from "./events.js";

/** One entity's events in one subgraph, or, with a label, the labellings of those events. */
export interface Track {
  entity: string;
  subgraph: string;
  label: string;
}

export const NO_LABEL = "";
export const trackValues = ({ entity, subgraph, label }: Track) => [entity, subgraph, label];

/** An event's place on a track. */
export interface Mark extends Track {
  time: number;
  arrival: number;
  event: StoredEvent;
}

/** A label that came before its event is known from the event's arrival. */
export const labelMarks = (event: StoredEvent, labels: StoredLabel[]): Mark[] =>
  labels.flatMap(({ label, time, arrival }) =>
    Object.entries(event.entities).map(([type, id]) => ({
      entity: entityKey(type, id),
      subgraph: event.subgraph,
      label,
      time,
      arrival: Math.max(arrival, event.arrival),
      event,
    })),
  );

export const marksOf = (event: StoredEvent, labels: StoredLabel[]): Mark[] =>
  labelMarks(event, [{ label: NO_LABEL, time: event.time, arrival: event.arrival }, ...labels]);

export async function addMarks(sql: Sql, marks: Mark[]): Promise<void> {
  for (const mark of marks) {
    await sql.post(
      "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?)",
      ...[...trackValues(mark), mark.time, mark.arrival, mark.event.id],
    );
  }
}

export async function removeMarks(sql: Sql, marks: Mark[]): Promise<void> {
  for (const mark of marks) {
    await sql.post(
      "DELETE FROM timeline WHERE entity = ? AND subgraph = ? AND label = ? AND time = ? AND arrival = ?",
      ...[...trackValues(mark), mark.time, mark.arrival],
    );
  }
}

/** `entities` and `input` are empty unless a measure needs them. */
export interface TrackRow extends Subject {
  time: number;
  arrival: number;
  /** The event's id. */
  event: number;
}

/** Times in (from, to]. At `to` itself, only arrivals below `before`. */
interface Stretch {
  from: number;
  to: number;
  before?: number;
}

/**
 * All rows come as one JSON text, which costs a fraction of what the driver takes to make an object of each.
 * The limit is written in: SQLite compiles a statement again each time that its limit is bound.
 */
const rowsText = (limit: number, withEntities: boolean, withInput: boolean) =>
  `SELECT string_agg(entry, ',') AS entries FROM (
   SELECT '[' || t.time || ',' || t.arrival || ',' || event || ',' || ${withEntities ? "entities" : "'{}'"} || ','
     || ${withInput ? "input" : "'{}'"} || ']' AS entry
   FROM timeline t ${withEntities || withInput ? "JOIN events ON id = event" : ""}
   WHERE entity = ? AND t.subgraph = ? AND label = ? AND t.time > ? AND (t.time, t.arrival) < (?, ?)
   ORDER BY t.time DESC, t.arrival DESC LIMIT ${limit}) AS newest`;

/** Kept, since a statement is found by its text, and a new string must be hashed first. */
const statements: Record<number, string> = {};

type Entry = [time: number, arrival: number, event: number, entities: Subject["entities"], input: Subject["input"]];

/** Newest first, and whatever their arrival, so that the limit bounds the work. */
export async function readTrack(sql: Sql, track: Track, measures: Measure[], stretch: Stretch, limit: number) {
  const needsInput = measures.some(({ of, where }) => of !== undefined || where !== undefined);
  const needsEntities = measures.some(({ ofEntity }) => ofEntity !== undefined);
  const variant = 4 * limit + 2 * Number(needsEntities) + Number(needsInput);
  statements[variant] ??= rowsText(limit, needsEntities, needsInput);
  const found = await sql.get<{ entries: string | null }>(
    statements[variant],
    ...[...trackValues(track), stretch.from, stretch.to, stretch.before ?? LATEST],
  );
  const entries = JSON.parse(`[${found?.entries ?? ""}]`) as Entry[];
  return entries
    .map(([time, arrival, event, entities, input]): TrackRow => ({ time, arrival, event, entities, input }))
    .sort((a, b) => b.time - a.time || b.arrival - a.arrival);
}

/** A page of the largest inputs must still fit in one string. */
const PAGE_ROWS = 100;

export async function* walkTrack(sql: Sql, track: Track, measures: Measure[], stretch: Stretch) {
  for (let rest = stretch; ; ) {
    const page = await readTrack(sql, track, measures, rest, PAGE_ROWS);
    yield page;
    const last = page[PAGE_ROWS - 1];
    if (!last) return;
    rest = { from: stretch.from, to: last.time, before: last.arrival };
  }
}

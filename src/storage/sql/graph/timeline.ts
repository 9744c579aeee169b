import type { FeatureQuery } from "../../../graph/store.js";
import type { Sql } from "../sql.js";
import { entityKey, LATEST, type StoredEvent, type StoredLabel } from "./events.js";
import {
  isPlainCount,
  type Measure,
  type Samples,
  type Subject,
  sampleIn,
  samplesOf,
  storedSamples,
} from "./samples.js";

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
  /** The entity's. */
  type: string;
  time: number;
  arrival: number;
  event: StoredEvent;
}

/** A label that came before its event is known from the event's arrival. */
export const labelMarks = (event: StoredEvent, labels: StoredLabel[]): Mark[] =>
  labels.flatMap(({ label, time, arrival }) =>
    Object.entries(event.entities).map(([type, id]) => ({
      entity: entityKey(type, id),
      type,
      subgraph: event.subgraph,
      label,
      time,
      arrival: Math.max(arrival, event.arrival),
      event,
    })),
  );

export const marksOf = (event: StoredEvent, labels: StoredLabel[]): Mark[] =>
  labelMarks(event, [{ label: NO_LABEL, time: event.time, arrival: event.arrival }, ...labels]);

/** Each mark gets the samples of the features that read its track. */
export async function addMarks(sql: Sql, marks: Mark[], features: FeatureQuery[] = []): Promise<void> {
  for (const mark of marks) {
    const onTrack =
      mark.label === NO_LABEL ? features.filter(({ entity, label }) => entity === mark.type && !label) : [];
    await sql.post(
      "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?)",
      ...[...trackValues(mark), mark.time, mark.arrival, mark.event.id, storedSamples(onTrack, mark.event)],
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

export interface TrackRow {
  time: number;
  arrival: number;
  /** The event's id. */
  event: number;
  /** For every measure that was asked for. */
  samples: Samples;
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
const rowsText = (limit: number, more: string, from: string) =>
  `SELECT string_agg(entry, ',') AS entries FROM (
   SELECT '[' || t.time || ',' || t.arrival || ',' || event || ',' || ${more} || ']' AS entry FROM ${from}
   WHERE entity = ? AND t.subgraph = ? AND label = ? AND t.time > ? AND (t.time, t.arrival) < (?, ?)
   ORDER BY t.time DESC, t.arrival DESC LIMIT ${limit}) AS newest`;

const WITH_EVENTS = "timeline t JOIN events ON id = event";

/** By limit. They are kept, since a statement is found by its text, and a new string must be hashed first. */
const statements: Record<number, Record<"samples" | "entities" | "whole", string>> = {};

const statementsFor = (limit: number) =>
  (statements[limit] ??= {
    samples: rowsText(limit, "samples", "timeline t"),
    entities: rowsText(limit, "entities || ',{}'", WITH_EVENTS),
    whole: rowsText(limit, "entities || ',' || input", WITH_EVENTS),
  });

type Entry<More extends unknown[]> = [time: number, arrival: number, event: number, ...More];

const rowOf = ([time, arrival, event, samples]: Entry<[Samples]>): TrackRow => ({ time, arrival, event, samples });

/** Newest first, and whatever their arrival, so that the limit bounds the work. If a sample is missing, it reads the events. */
export async function readTrack(sql: Sql, track: Track, measures: Measure[], stretch: Stretch, limit: number) {
  async function entriesBy<More extends unknown[]>(statement: string): Promise<Entry<More>[]> {
    const values = [...trackValues(track), stretch.from, stretch.to, stretch.before ?? LATEST];
    const found = await sql.get<{ entries: string | null }>(statement, ...values);
    const entries: Entry<More>[] = found?.entries ? JSON.parse(`[${found.entries}]`) : [];
    return entries.sort((a, b) => b[0] - a[0] || b[1] - a[1]);
  }
  const texts = statementsFor(limit);
  // A label is added with no features at hand.
  if (track.label === NO_LABEL || measures.every(isPlainCount)) {
    const rows = (await entriesBy<[Samples]>(texts.samples)).map(rowOf);
    if (rows.every(({ samples }) => measures.every((measure) => sampleIn(samples, measure) !== undefined))) return rows;
  }
  const needsInput = measures.some(({ of, where }) => of !== undefined || where !== undefined);
  const found = await entriesBy<[Subject["entities"], Subject["input"]]>(needsInput ? texts.whole : texts.entities);
  return found.map(([time, arrival, event, entities, input]) =>
    rowOf([time, arrival, event, samplesOf(measures, { entities, input })]),
  );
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

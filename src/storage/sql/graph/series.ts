// A series is what one kind of feature needs of one hot track. It is derived from the timeline, and may be dropped.
import assert from "node:assert";
import type { FeatureQuery } from "../../../graph/store.js";
import type { Sql } from "../sql.js";
import { noTotals, totalsOf, valueFrom } from "./aggregate.js";
import { addPoint, type Point, plant, type Tree, totalIn } from "./buckets.js";
import { LATEST, lockEntities } from "./events.js";
import { type Measure, type Sample, sampleIn, sampleOf } from "./samples.js";
import { type Mark, type Track, trackValues, walkTrack } from "./timeline.js";

const HOUR_MS = 3_600_000;
const UNUSED_AFTER_MS = 7 * 24 * HOUR_MS;

export interface Series extends Tree {
  definition: string;
  used_at: number;
}

interface Definition extends Measure {
  entity: string;
  /** For distinct. The other kinds share one series between all windows. */
  windowMs?: number;
}

export function definitionOf({ entity, kind, of, ofEntity, where, windowMs }: FeatureQuery): string {
  const definition: Definition =
    kind === "distinct"
      ? { entity, kind, of, ofEntity, where, windowMs }
      : { entity, kind: kind === "count" ? kind : "sum", of, where };
  return JSON.stringify(definition);
}

const parseDefinition = (text: string) => JSON.parse(text) as Definition;

/** All of an entity's are read at once, since a request asks for several of its tracks. */
export async function seriesOn(sql: Sql, { entity, subgraph, label }: Track): Promise<Series[]> {
  const rows = await sql.kept<Series & Omit<Track, "entity">>(
    "SELECT id, height, definition, used_at, subgraph, label FROM series WHERE entity = ?",
    entity,
  );
  return rows.filter((row) => row.subgraph === subgraph && row.label === label).map((row) => ({ ...row }));
}

interface Neighbours {
  /** The value's latest sighting up to a time, and its first one after it. */
  earlier?: number | null;
  later?: number | null;
}

/**
 * A value seen at T is counted by those who ask in [T, T + window). For the part of that which no other sighting
 * covers, this gives +1 at its start and -1 at its end, so a distinct count is the sum of all points up to a time.
 */
function coverage(time: number, arrival: number, windowMs: number, { earlier, later }: Neighbours): Point[] {
  const start = Math.max(time, (earlier ?? Number.NEGATIVE_INFINITY) + windowMs);
  const end = Math.min(time + windowMs, later ?? LATEST - 1);
  if (start >= end) return [];
  return [
    { ...noTotals(), time: start, arrival, n: 1 },
    { ...noTotals(), time: end, arrival, n: -1 },
  ];
}

/** Sightings must come in the order of their arrivals: then the points up to any arrival are right for that moment. */
async function pointsFor(sql: Sql, id: number, { windowMs = 0 }: Definition, { time, arrival, sample }: Sighting) {
  if (typeof sample === "number") return [{ time, arrival, ...totalsOf([sample]) }];
  const neighbours = await sql.get<Neighbours>(
    `SELECT (SELECT MAX(time) FROM sightings WHERE series = ? AND value = ? AND time <= ?) AS earlier,
            (SELECT MIN(time) FROM sightings WHERE series = ? AND value = ? AND time > ?) AS later`,
    ...[id, sample, time, id, sample, time],
  );
  await sql.post("INSERT INTO sightings VALUES (?, ?, ?) ON CONFLICT DO NOTHING", id, sample, time);
  return coverage(time, arrival, windowMs, neighbours ?? {});
}

interface Sighting {
  time: number;
  arrival: number;
  sample: string | number;
}

const sightingOf = ({ time, arrival }: Omit<Sighting, "sample">, sample: Sample = null): Sighting | undefined =>
  sample === null ? undefined : { time, arrival, sample };

/** Reads the whole track, so that the series serves late events and reads of the past too. The entity must be locked. */
export async function buildSeries(sql: Sql, track: Track, feature: FeatureQuery): Promise<Series> {
  const text = definitionOf(feature);
  const series = await sql.get<Series>(
    `INSERT INTO series (entity, subgraph, label, definition, height, used_at) VALUES (?, ?, ?, ?, 0, ?)
     RETURNING id, height, definition, used_at`,
    ...[...trackValues(track), text, Date.now()],
  );
  assert(series);
  const definition = parseDefinition(text);
  const sightings: Sighting[] = [];
  for await (const page of walkTrack(sql, track, [feature], { from: -LATEST, to: LATEST })) {
    for (const row of page) {
      const sighting = sightingOf(row, sampleIn(row.samples, feature));
      if (sighting) sightings.push(sighting);
    }
  }
  sightings.sort((a, b) => a.arrival - b.arrival);
  const points: Point[] = [];
  for (const sighting of sightings) points.push(...(await pointsFor(sql, series.id, definition, sighting)));
  await plant(sql, series, points);
  return series;
}

/** Brings every series of the marks' tracks up to date, whichever graph version or process built it. */
export async function feedSeries(sql: Sql, marks: Mark[]): Promise<void> {
  // Asked together, they share a round trip.
  const found = await Promise.all(marks.map((mark) => seriesOn(sql, mark)));
  for (const [at, mark] of marks.entries()) {
    for (const series of found[at] ?? []) {
      if (series.used_at < Date.now() - UNUSED_AFTER_MS) {
        await dropSeries(sql, [series]);
        continue;
      }
      const definition = parseDefinition(series.definition);
      const sighting = sightingOf(mark, sampleOf(definition, mark.event));
      if (!sighting) continue;
      for (const point of await pointsFor(sql, series.id, definition, sighting)) await addPoint(sql, series, point);
    }
  }
}

export async function readSeries(sql: Sql, series: Series, feature: FeatureQuery, time: number, asOf: number) {
  const from = feature.kind === "distinct" ? -LATEST : time - feature.windowMs;
  return valueFrom(feature.kind, await totalIn(sql, series, feature.kind, { from, to: time, asOf }));
}

export async function noteUse(sql: Sql, series: Series): Promise<void> {
  if (series.used_at > Date.now() - HOUR_MS) return;
  series.used_at = Date.now();
  await sql.post("UPDATE series SET used_at = ? WHERE id = ?", series.used_at, series.id);
}

export async function dropSeries(sql: Sql, series: { id: number }[]): Promise<void> {
  for (const { id } of series) {
    for (const table of ["points", "buckets", "sightings"]) await sql.post(`DELETE FROM ${table} WHERE series = ?`, id);
    await sql.post("DELETE FROM series WHERE id = ?", id);
  }
}

type Owned = { id: number; entity: string };

async function lockAndDrop(sql: Sql, series: Owned[]): Promise<void> {
  await lockEntities(
    sql,
    series.map(({ entity }) => entity),
  );
  await dropSeries(sql, series);
}

/** Drops one series of an entity that has gone quiet, and says whether there was one. */
export async function dropUnusedSeries(sql: Sql, now: number): Promise<boolean> {
  const unused = await sql.all<Owned>("SELECT id, entity FROM series WHERE used_at < ? LIMIT 1", now - UNUSED_AFTER_MS);
  await lockAndDrop(sql, unused);
  return unused.length > 0;
}

/** Drops the series that are kept for, or that count, the ids of these entity types. */
export async function dropSeriesOfTypes(sql: Sql, subgraph: string, types: string[]): Promise<void> {
  const all = await sql.all<Owned & { definition: string }>(
    "SELECT id, entity, definition FROM series WHERE subgraph = ?",
    subgraph,
  );
  const stale = all.filter((series) => {
    const { entity, ofEntity } = parseDefinition(series.definition);
    return types.some((type) => type === entity || type === ofEntity);
  });
  await lockAndDrop(sql, stale);
}

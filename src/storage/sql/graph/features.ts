import { own } from "../../../core/json.js";
import type { FeatureQuery, NewEvent } from "../../../graph/store.js";
import type { Sql } from "../sql.js";
import { together } from "../together.js";
import { aggregate } from "./aggregate.js";
import { entityKey, lockEntities } from "./events.js";
import { sampleIn, sampleOf } from "./samples.js";
import { buildSeries, definitionOf, noteUse, readSeries, type Series, seriesOn } from "./series.js";
import { NO_LABEL, readTrack, type Track, type TrackRow, walkTrack } from "./timeline.js";

/** Up to so many rows in a window are scanned. Past that, a series is cheaper. */
export const HOT_ROWS = 64;

export interface Reading {
  /** The asking event. It has an id and an arrival if it is stored. */
  event: NewEvent & { id?: number; arrival?: number };
  asOf: number;
  /** For a hot feature that has no series. If it gives none, the feature is not read. */
  onHot(track: Track, feature: FeatureQuery): Promise<Series | undefined>;
  onUse?(series: Series): Promise<void>;
}

export const asWriter = (sql: Sql): Pick<Reading, "onHot" | "onUse"> => ({
  onHot: (track, feature) => buildSeries(sql, track, feature),
  onUse: (series) => noteUse(sql, series),
});

export interface WantedSeries {
  track: Track;
  feature: FeatureQuery;
}

/** Builds what a read-only connection found missing. */
export async function buildWanted(sql: Sql, { track, feature }: WantedSeries): Promise<void> {
  await lockEntities(sql, [track.entity]);
  if (!find(await seriesOn(sql, track), feature)) await buildSeries(sql, track, feature);
}

function find(stored: Series[], feature: FeatureQuery): Series | undefined {
  const wanted = stored.length > 0 && definitionOf(feature);
  return stored.find(({ definition }) => definition === wanted);
}

/** The position at which a series holds just the rows that the feature counts, if there is one. */
function positionFor(feature: FeatureQuery, { event, asOf }: Reading): number | undefined {
  const isKnown = event.arrival !== undefined && event.arrival <= asOf;
  if (!feature.excludeCurrent) return isKnown || feature.label !== undefined ? asOf : undefined;
  if (!isKnown) return asOf;
  return event.arrival === asOf ? asOf - 1 : undefined;
}

function fromRows(feature: FeatureQuery, rows: TrackRow[], { event, asOf }: Reading): number | null {
  const from = event.time - feature.windowMs;
  const countsItself = feature.label === undefined && !feature.excludeCurrent;
  const keepsOwnRow = feature.label !== undefined && !feature.excludeCurrent;
  const samples = rows
    .filter((row) => row.time > from && row.arrival <= asOf && (keepsOwnRow || row.event !== event.id))
    .map((row) => sampleIn(row.samples, feature));
  if (countsItself) samples.push(sampleOf(feature, event));
  return aggregate(feature.kind, samples);
}

type Values = Map<FeatureQuery, number | null>;

async function readOnTrack(sql: Sql, track: Track, features: FeatureQuery[], reading: Reading, values: Values) {
  const { time } = reading.event;
  const stored = await seriesOn(sql, track);
  const cold = features.filter((feature) => positionFor(feature, reading) === undefined || !find(stored, feature));
  const widest = { from: time - Math.max(...cold.map((feature) => feature.windowMs)), to: time };
  const newest = cold.length === 0 ? [] : await readTrack(sql, track, cold, widest, HOT_ROWS + 1);
  const wholeAfter = newest[HOT_ROWS]?.time ?? widest.from;

  async function read(feature: FeatureQuery): Promise<number | null> {
    const from = time - feature.windowMs;
    if (cold.includes(feature) && from >= wholeAfter) return fromRows(feature, newest, reading);
    const position = positionFor(feature, reading);
    if (position === undefined) {
      const rows: TrackRow[] = [];
      for await (const page of walkTrack(sql, track, [feature], { from, to: time })) rows.push(...page);
      return fromRows(feature, rows, reading);
    }
    const series = find(stored, feature) ?? (await reading.onHot(track, feature));
    if (!series) return null;
    if (!stored.includes(series)) stored.push(series);
    await reading.onUse?.(series);
    return readSeries(sql, series, feature, time, position);
  }

  for (const feature of features) values.set(feature, await read(feature));
}

/** A feature of an entity whose id is missing is null. */
export async function readFeatures(sql: Sql, features: FeatureQuery[], reading: Reading): Promise<(number | null)[]> {
  const { entities, subgraph } = reading.event;
  const values: Values = new Map();
  const reads = [];
  for (const feature of features) {
    const id = own(entities, feature.entity);
    if (id === undefined || values.has(feature)) continue;
    const track = { entity: entityKey(feature.entity, id), subgraph, label: feature.label ?? NO_LABEL };
    const onTrack = features.filter(({ entity, label }) => entity === feature.entity && label === feature.label);
    // So that the track is read once.
    for (const each of onTrack) values.set(each, null);
    reads.push(readOnTrack(sql, track, onTrack, reading, values));
  }
  await together(reads);
  return features.map((feature) => values.get(feature) ?? null);
}

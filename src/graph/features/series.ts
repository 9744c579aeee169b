import { append } from "../../core/collections.js";
import { DAY_MS } from "../../core/time.js";
import { LATEST, type Track, type TrackEntry } from "../events/event.js";
import type { FeatureQuery } from "../store.js";
import { addTotals, type Totals } from "./aggregate.js";
import { definitionOf, parseDefinition, pointsOf, type TimedSample } from "./points.js";
import type { FeatureRows, Point, Series, SeriesWindow, Sighting } from "./rows.js";
import { sampleIn, sampleOf } from "./samples.js";
import { walkTrack } from "./tracks.js";

const USE_NOTED_EVERY_MS = 3_600_000;
export const UNUSED_AFTER_MS = 7 * DAY_MS;

export interface WantedSeries {
  track: Track;
  feature: FeatureQuery;
}

const isOn = (series: Series, { subgraph, label }: Track) => series.subgraph === subgraph && series.label === label;

/** Reads the whole track, so that the series serves late events and reads of the past too. The entity must be locked. */
export async function buildSeries(rows: FeatureRows, { track, feature }: WantedSeries): Promise<Series> {
  const definition = definitionOf(feature);
  const found = await walkTrack(rows, { track, measures: [feature], from: -LATEST, to: LATEST });
  const samples = found.flatMap(({ time, arrival, samples }): TimedSample[] => {
    const sample = sampleIn(samples, feature) ?? null;
    return sample === null ? [] : [{ time, arrival, sample }];
  });
  return rows.createSeries({ ...track, definition, ...pointsOf(parseDefinition(definition), samples) });
}

type Additions = Map<number, { series: Series; points: Point[]; sightings: Sighting[] }>;

/**
 * The series of one batch's entities. The batch's own points are added in memory, and are written last: among stored
 * ones, those of later requests would cut the buckets that earlier requests read.
 */
export class BatchSeries {
  /** What a transaction that cannot write found missing. Its features are then not read. */
  readonly wanted = new Map<string, WantedSeries>();
  readonly #rows: FeatureRows;
  readonly #canWrite: boolean;
  readonly #byEntity = new Map<string, Series[]>();
  readonly #building = new Map<string, Promise<Series>>();
  readonly #used = new Set<Series>();
  #additions: Promise<Additions> | undefined;

  constructor(rows: FeatureRows, stored: Series[], { canWrite }: { canWrite: boolean }) {
    this.#rows = rows;
    this.#canWrite = canWrite;
    const isUnused = ({ used_at }: Series) => canWrite && used_at < Date.now() - UNUSED_AFTER_MS;
    const unused = stored.filter(isUnused);
    if (unused.length > 0) void rows.dropSeries(unused.map(({ id }) => id));
    for (const series of stored) if (!isUnused(series)) append(this.#byEntity, series.entity, series);
  }

  find(track: Track, feature: FeatureQuery): Series | undefined {
    const ofEntity = this.#byEntity.get(track.entity);
    const definition = ofEntity && definitionOf(feature);
    return ofEntity?.find((series) => series.definition === definition && isOn(series, track));
  }

  async findOrBuild(wanted: WantedSeries): Promise<Series | undefined> {
    const stored = this.find(wanted.track, wanted.feature);
    if (stored) return stored;
    const name = JSON.stringify([wanted.track, definitionOf(wanted.feature)]);
    if (!this.#canWrite) return void this.wanted.set(name, wanted);
    if (!this.#building.has(name)) this.#building.set(name, buildSeries(this.#rows, wanted));
    return this.#building.get(name);
  }

  /** For every series of the entries' tracks, whichever graph version or process built it. Call it once. */
  feed(entries: TrackEntry[]): void {
    const samples = new Map<Series, TimedSample[]>();
    for (const entry of this.#byEntity.size > 0 ? entries : []) {
      for (const series of this.#byEntity.get(entry.entity) ?? []) {
        const sample = isOn(series, entry) ? sampleOf(parseDefinition(series.definition), entry.event) : null;
        if (sample !== null) append(samples, series, { time: entry.time, arrival: entry.arrival, sample });
      }
    }
    if (samples.size === 0) return;
    this.#additions = this.#additionsFor(samples);
    this.#additions.catch(() => {});
  }

  async #additionsFor(samples: Map<Series, TimedSample[]>): Promise<Additions> {
    const distinct = [...samples].flatMap(([{ id }, all]) =>
      all.flatMap((each) => (typeof each.sample === "string" ? { id, value: each.sample, each } : [])),
    );
    if (distinct.length > 0) {
      const near = await this.#rows.readNearSightings(distinct.map(({ id, value, each }) => [id, value, each.time]));
      for (const [at, { each }] of distinct.entries()) each.near = near[at];
    }
    return new Map(
      [...samples].map(([series, all]) => [
        series.id,
        { series, ...pointsOf(parseDefinition(series.definition), all) },
      ]),
    );
  }

  async totals(windows: (SeriesWindow & { series: Series })[]): Promise<Totals[]> {
    for (const { series } of windows) this.#used.add(series);
    const asked = windows.map(({ series: { id, height }, ...window }) => ({ series: { id, height }, ...window }));
    const [stored, additions] = await Promise.all([this.#rows.totalSeries(asked), this.#additions]);
    for (const [at, { series, from, to, asOf }] of windows.entries()) {
      for (const point of additions?.get(series.id)?.points ?? []) {
        if (point.time > from && point.time <= to && point.arrival <= asOf) addTotals(stored[at] as Totals, point);
      }
    }
    return stored;
  }

  /** After the batch's reads. */
  async write(): Promise<void> {
    if (this.#additions) void this.#rows.extendSeries([...(await this.#additions).values()]);
    const due = [...this.#used].filter(({ used_at }) => used_at <= Date.now() - USE_NOTED_EVERY_MS);
    if (due.length > 0) void this.#rows.noteSeriesUse(due.map(({ id }) => id));
  }
}

import type { Track } from "../events/event.js";
import type { Totals } from "./aggregate.js";

/** What one kind of feature needs of one hot track. It is derived from the track, and may be dropped. */
export interface Series extends Track {
  id: number;
  /** The top level of its buckets. */
  height: number;
  definition: string;
  used_at: number;
}

export interface Point extends Totals {
  time: number;
  arrival: number;
}

export type Sighting = [value: string, time: number];

/** Times in (from, to]. At `to` itself, only arrivals below `before`. */
export type StretchKey = [entity: string, subgraph: string, label: string, from: number, to: number, before: number];

/** Times in (from, to], and arrivals up to `asOf`. */
export interface SeriesWindow {
  series: Pick<Series, "id" | "height">;
  from: number;
  to: number;
  asOf: number;
}

type Entry<More extends unknown[]> = [time: number, arrival: number, event: number, ...More];

export interface FeatureRows {
  /** Newest first, and whatever their arrival, so that the limit bounds the work. */
  readTracks(request: { keys: StretchKey[]; limit: number }): Promise<Entry<[samples: string]>[][]>;
  /** The same, with each event's own JSON. Without `withInput`, the input is empty. */
  readTrackEvents(request: {
    keys: StretchKey[];
    limit: number;
    withInput: boolean;
  }): Promise<Entry<[entities: string, input: string]>[][]>;

  readSeries(entities: string[]): Promise<Series[]>;
  createSeries(series: Track & { definition: string; points: Point[]; sightings: Sighting[] }): Promise<Series>;
  extendSeries(additions: { series: SeriesWindow["series"]; points: Point[]; sightings: Sighting[] }[]): Promise<void>;
  totalSeries(windows: SeriesWindow[]): Promise<Totals[]>;
  /** The value's latest sighting up to that time, and its first one after it. */
  readNearSightings(keys: [series: number, ...Sighting][]): Promise<[earlier: number | null, later: number | null][]>;
  noteSeriesUse(ids: number[]): Promise<void>;
  dropSeries(ids: number[]): Promise<void>;
  listSeries(subgraph: string): Promise<Series[]>;
}

import type { JournalEvent } from "../../loop/journal/events.js";
import type { Stretch } from "../history/store.js";

/** Epoch milliseconds in (from, to]. */
export interface Span {
  from: number;
  to: number;
}

export interface RefusalCount {
  source: string;
  refusals: number;
}

/** The time that passed between two kinds of record of one run. */
export interface Gap {
  earlier: JournalEvent["type"];
  later: JournalEvent["type"];
  ms: number;
}

export interface ReportStore {
  /** Adds to the rate-limit refusals of the minute that begins at `at`. */
  addRefusals(counts: (RefusalCount & { at: number })[]): Promise<void>;
  countRefusals(span: Span): Promise<RefusalCount[]>;
  /** The arrivals among which the agent's runs of that time lie. */
  stretchOf(request: Span & { agent: string }): Promise<Stretch>;
  totalGaps(request: Stretch & { agent: string }): Promise<Gap[]>;
}

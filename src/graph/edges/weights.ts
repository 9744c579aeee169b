import { roundExact } from "../../core/decimal.js";

/** Of an agent's latest runs: how many there were, and in how many each rule was unknown, by its UUID. */
export interface Tally {
  runs: number;
  unknown: Record<string, number>;
}

/** The first runs count as part of so many, so that one odd request cannot take a rule's weight away. */
const MIN_RUNS = 100;
const PLACES = 4;

/** The share of runs in which each rule could be judged. One that is left out has a coverage of 1. */
export const coverageOf = ({ runs, unknown }: Tally): Record<string, number> =>
  Object.fromEntries(
    Object.entries(unknown).map(([uuid, count]) => [uuid, roundExact(1 - count / Math.max(runs, MIN_RUNS), PLACES)]),
  );

/** The mean of a rule's priority, as a share of 100, and its coverage. */
export const inferenceWeight = (priority: number, coverage = 1): number =>
  roundExact((Math.min(Math.max(priority, 0), 100) / 100 + coverage) / 2, PLACES);

/** 1 / (1 + seconds / 60), to six digits: a year apart is still more than nothing. */
export const temporalWeight = (gapMs: number): number => Number((1 / (1 + Math.abs(gapMs) / 60_000)).toPrecision(6));

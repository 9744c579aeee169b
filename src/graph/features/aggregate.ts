import { divideExact, joinAmount, splitAmount } from "../../core/decimal.js";
import type { FeatureQuery } from "../store.js";

/** What an event gives to a measure: a value's hash for distinct, else a number. Null when it does not count. */
export type Sample = string | number | null;

export interface Totals {
  n: number;
  whole: number;
  nanos: number;
  low: number | null;
  high: number | null;
}

/** Larger terms are cut to this, so that no sum overflows. */
const MAX_TERM = 1e200;

const splitTerm = (value: number) => splitAmount(Math.max(-MAX_TERM, Math.min(value, MAX_TERM)));

export function totalsOf(values: number[]): Totals {
  let whole = 0;
  let nanos = 0;
  let low: number | null = null;
  let high: number | null = null;
  for (const value of values) {
    const parts = splitTerm(value);
    whole += parts[0];
    nanos += parts[1];
    low = Math.min(low ?? value, value);
    high = Math.max(high ?? value, value);
  }
  return { n: values.length, whole, nanos, low, high };
}

export const noTotals = () => totalsOf([]);

export function addTotals(totals: Totals, more: Totals): void {
  totals.n += more.n;
  totals.whole += more.whole;
  totals.nanos += more.nanos;
  if (more.low !== null) totals.low = Math.min(totals.low ?? more.low, more.low);
  if (more.high !== null) totals.high = Math.max(totals.high ?? more.high, more.high);
}

export function valueFrom(kind: FeatureQuery["kind"], { n, whole, nanos, low, high }: Totals): number | null {
  if (kind === "count" || kind === "distinct") return n;
  if (kind === "min") return low;
  if (kind === "max") return high;
  const sum = joinAmount(whole, nanos);
  if (kind === "sum") return sum;
  return n === 0 ? null : divideExact(sum, n);
}

export function aggregate(kind: FeatureQuery["kind"], all: (Sample | undefined)[]): number | null {
  const samples = all.filter((sample) => sample !== null && sample !== undefined);
  if (kind === "distinct") return new Set(samples).size;
  if (kind === "count") return samples.length;
  return valueFrom(kind, totalsOf(samples as number[]));
}

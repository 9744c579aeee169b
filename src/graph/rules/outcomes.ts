import { canonicalJson } from "../../core/canonical-json.js";
import { addExact } from "../../core/decimal.js";
import type { Json } from "../../core/json.js";
import { Unknown } from "../cel/expression.js";
import type { Rule } from "./rule.js";
import { acrossInterval, onePerStretch } from "./thresholds.js";

/** A rule that fired, or that may have. */
export interface Firing {
  rule: Rule;
  /** Why it is not known whether it fired. */
  doubt?: Unknown;
  /** What it adds to its score, or concludes. */
  value: Json | Unknown;
}

/** The values that a score or a conclusion may have. Undefined: any. */
export type Outcomes = Json[] | undefined;

/** With thresholds an interval can take over, so it pays to stop sooner. */
const MAX_SUMS_WITH_THRESHOLDS = 64;

export const distinctValues = (values: Json[]): Json[] =>
  values.length < 2 ? values : [...new Map(values.map((value) => [canonicalJson(value), value])).values()];

/** With `thresholds`, one sum stands for all that lie on the same side of each. */
export function scoreOutcomes(firings: Firing[], thresholds: number[] | undefined, maxSums: number): Outcomes {
  let sure = 0;
  const maybe: number[] = [];
  for (const { doubt, value } of firings) {
    if (typeof value !== "number") return thresholds && acrossInterval(-Infinity, Infinity, thresholds);
    if (doubt) maybe.push(value);
    else sure = addExact(sure, value);
  }
  if (maybe.length === 0) return [sure];
  const sums = new Set([sure]);
  for (const amount of maybe) {
    for (const sum of [...sums]) sums.add(addExact(sum, amount));
    if (sums.size <= (thresholds ? MAX_SUMS_WITH_THRESHOLDS : maxSums)) continue;
    const reach = (sign: number) => maybe.filter((each) => each * sign > 0).reduce(addExact, sure);
    return thresholds && acrossInterval(reach(-1), reach(1), thresholds);
  }
  return thresholds ? onePerStretch([...sums], thresholds) : [...sums];
}

/** The sure firings of the highest priority, and the doubtful ones that could match or beat them. */
export function contenders(firings: Firing[]): { sure: Firing[]; maybe: Firing[] } {
  const top = firings.reduce((most, { doubt, rule }) => (doubt ? most : Math.max(most, rule.priority)), -Infinity);
  const high = firings.filter(({ rule }) => rule.priority >= top);
  return { sure: high.filter(({ doubt }) => !doubt), maybe: high.filter(({ doubt }) => doubt) };
}

/** A tie leaves each of the tied values possible. */
export function conclusionOutcomes(firings: Firing[], initial: Json): Outcomes {
  const { sure, maybe } = contenders(firings);
  const values = sure.length === 0 ? [initial] : [];
  for (const { value } of [...sure, ...maybe]) {
    if (value instanceof Unknown) return undefined;
    values.push(value);
  }
  return distinctValues(values);
}

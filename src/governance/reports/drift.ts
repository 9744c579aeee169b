import { tallyOf } from "../../core/collections.js";
import { own } from "../../core/json.js";
import { valueAt } from "../../core/pointer.js";
import type { Agent } from "../../loop/plan/agent.js";
import { fieldsOf, numberIn } from "../mining/fields.js";
import { ascending, quantile } from "../mining/sample.js";
import { yielder } from "../pace.js";
import type { Observed } from "./runs.js";

export const MIN_RUNS_FOR_DRIFT = 100;
/** The usual reading of the index: under 0.1 is stable, and over 0.25 has shifted. */
const PSI = { listed: 0.1, shifted: 0.25 };
const BINS = 10;

type Values = unknown[];

/** Deciles of the earlier values, or their commonest ones. What is missing has a bin of its own. */
function binning(before: Values): (value: unknown) => unknown {
  const sorted = ascending(before.filter((value) => typeof value === "number"));
  const cuts = Array.from({ length: BINS }, (_, at) => quantile(sorted, (at + 1) / BINS));
  const common = new Set(
    tallyOf(before)
      .slice(0, BINS)
      .map(([value]) => value),
  );
  return (value) => {
    if (value === undefined) return "missing";
    // A value that equals a cut stays below it, so that a count of 0 is told from one of 1.
    if (typeof value === "number") return cuts.findIndex((cut) => value <= cut);
    return common.has(value) ? `=${value}` : "other";
  };
}

/** The population stability index, less what two samples of these sizes would show by chance. */
export function stabilityIndex(before: Values, now: Values): number {
  const binOf = binning(before);
  const [was, is] = [new Map(tallyOf(before.map(binOf))), new Map(tallyOf(now.map(binOf)))];
  const bins = new Set([...was.keys(), ...is.keys()]);
  let index = -(bins.size - 1) * (1 / before.length + 1 / now.length);
  for (const bin of bins) {
    const [a, b] = [(was.get(bin) ?? 0.5) / before.length, (is.get(bin) ?? 0.5) / now.length];
    index += (b - a) * Math.log(b / a);
  }
  return Math.max(0, Number(index.toFixed(3)));
}

function medianOf(values: Values): number | null {
  const median = quantile(ascending(values.filter((value) => typeof value === "number")), 0.5);
  return Number.isNaN(median) ? null : median;
}

/** What has moved between two periods, the most first. Null when either has too few runs to tell. */
export async function driftOf(agent: Agent, before: Observed[], now: Observed[], signal: AbortSignal) {
  if (Math.min(before.length, now.length) < MIN_RUNS_FOR_DRIFT) return null;
  const yieldTurn = yielder({ signal });
  const { fields } = await fieldsOf({ agent, signal }, { usual: [...before, ...now].map(({ input }) => input) });
  const readers: [string, (run: Observed) => unknown][] = [
    ["decision", ({ decision }) => decision],
    ["decided_by", ({ decidedBy }) => decidedBy],
  ];
  for (const field of fields) {
    readers.push([
      field.ageAt ? field.source : field.place,
      ({ input }) => (field.kind === "number" ? numberIn(input, field) : valueAt(input, field.path)),
    ]);
  }
  for (const { name, features = {} } of agent.plan.subgraphs) {
    for (const key of Object.keys(features)) {
      const read = (run: Observed) => own(own(run.features, name), key);
      // A feature that was added since has not drifted.
      if (before.some((run) => read(run) !== undefined)) readers.push([key, read]);
    }
  }
  const moved = [];
  for (const [name, read] of readers) {
    const valuesOf = (runs: Observed[]) =>
      runs.map(read).map((value) => (value === null || Number.isNaN(value) ? undefined : value));
    const [was, is] = [valuesOf(before), valuesOf(now)];
    const psi = stabilityIndex(was, is);
    if (psi >= PSI.listed)
      moved.push({ name, psi, shifted: psi > PSI.shifted, median_before: medianOf(was), median_now: medianOf(is) });
    await yieldTurn();
  }
  return moved.sort((a, b) => b.psi - a.psi);
}

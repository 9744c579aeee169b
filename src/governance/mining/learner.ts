import { distinct } from "../../core/collections.js";
import { type Binned, MISSING } from "./table.js";

/** The column reaches its cut at this position, or stays below it. */
interface Test {
  of: Binned;
  cut: number;
  reaches: boolean;
}

/** It fires when all of its tests hold. */
export type Learned = Test[];

interface TrainingSet {
  table: Binned[];
  /** For each row, what a rule gains by firing on it. Negative where it should not fire. */
  worth: Float64Array;
  /** What a test must gain to be worth reading, and to be more than chance. */
  testCost: number;
  maxRules: number;
  yieldTurn(): Promise<void> | undefined;
}

interface PartialRule {
  tests: Learned;
  won: number;
  lost: number;
}

const MAX_TESTS = 4;
const BEAM = 6;

function holds({ of, cut, reaches }: Test, row: number): boolean {
  const bin = of.bins[row] as number;
  return bin !== MISSING && bin > cut === reaches;
}

export const fires = (rule: Learned, row: number): boolean => rule.every((test) => holds(test, row));

const gainOf = ({ won, lost }: PartialRule) => won - lost;
/** It also rewards a test that only narrows the search, as the first of two that are of no use alone. */
const promiseOf = ({ won, lost }: PartialRule) => Math.sqrt(won) - Math.sqrt(lost);
const purityOf = ({ won, lost }: PartialRule) => (won * won) / (won + lost);
const MEASURES = [gainOf, promiseOf, purityOf];

/** The column's best test by each measure, on these rows. */
function bestTests(tests: Learned, of: Binned, rows: Uint32Array, worth: Float64Array): PartialRule[] {
  const totals = new Float64Array(2 * (MISSING + 1));
  const { bins, cuts } = of;
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at] as number;
    const value = worth[row] as number;
    const slot = 2 * (bins[row] as number) + (value > 0 ? 0 : 1);
    totals[slot] = (totals[slot] as number) + Math.abs(value);
  }
  const options: (PartialRule & Test)[] = [];
  for (const reaches of [true, false]) {
    let [won, lost] = [0, 0];
    for (let step = 0; step < cuts.length; step++) {
      const bin = reaches ? cuts.length - step : step;
      won += totals[2 * bin] as number;
      lost += totals[2 * bin + 1] as number;
      if (won > 0) options.push({ tests, won, lost, of, cut: reaches ? bin - 1 : bin, reaches });
    }
  }
  if (options.length === 0) return [];
  const best = MEASURES.map((measure) => options.reduce((a, b) => (measure(b) > measure(a) ? b : a)));
  return distinct(best).map(({ won, lost, cut, reaches }) => ({ tests: [...tests, { of, cut, reaches }], won, lost }));
}

async function extensions(
  { table, worth, yieldTurn }: TrainingSet,
  tests: Learned,
  open: Uint32Array,
): Promise<PartialRule[]> {
  const rows = open.filter((row) => fires(tests, row));
  const partials: PartialRule[] = [];
  for (const column of table) {
    partials.push(...bestTests(tests, column, rows, worth));
    await yieldTurn();
  }
  return partials;
}

/** The best rule for the rows that no other rule takes, by beam search. `rival` stays unless one is better. */
async function bestRule(training: TrainingSet, others: Learned[], rival?: Learned): Promise<Learned | undefined> {
  const { worth, testCost } = training;
  const open = Uint32Array.from(worth.keys()).filter((row) => !others.some((rule) => fires(rule, row)));
  let best: { tests?: Learned; net: number } = { net: 0 };
  const consider = (tests: Learned, gain: number) => {
    const net = gain - testCost * tests.length;
    if (net > best.net + 1e-9) best = { tests, net };
  };
  const measure = (tests: Learned) =>
    consider(
      tests,
      open.reduce((sum, row) => (fires(tests, row) ? sum + (worth[row] as number) : sum), 0),
    );
  if (rival) measure(rival);

  let beam: Learned[] = [[]];
  for (let depth = 0; depth < MAX_TESTS; depth++) {
    const partials = new Map<string, PartialRule>();
    for (const tests of beam) {
      // Rules with equal totals almost surely take the same rows.
      for (const partial of await extensions(training, tests, open)) {
        const key = `${partial.won.toFixed(6)} ${partial.lost.toFixed(6)}`;
        if (!partials.has(key)) partials.set(key, partial);
      }
    }
    for (const partial of partials.values()) consider(partial.tests, gainOf(partial));
    const hopeful = [...partials.values()].filter(({ won }) => won - testCost * (depth + 2) > best.net);
    beam = distinct(MEASURES.flatMap((by) => hopeful.sort((a, b) => by(b) - by(a)).slice(0, BEAM))).map(
      ({ tests }) => tests,
    );
  }

  // An early test was chosen without the later ones, so each is chosen again, or dropped.
  for (let before: Learned | undefined; best.tests && best.tests !== before; ) {
    before = best.tests;
    for (const at of before.keys()) {
      const rest = before.toSpliced(at, 1);
      if (rest.length > 0) measure(rest);
      for (const partial of await extensions(training, rest, open)) consider(partial.tests, gainOf(partial));
    }
  }
  return best.tests;
}

/** Adds rules while they gain, and then learns each again in the light of the others. */
export async function learnRules(training: TrainingSet, start: Learned[] = []): Promise<Learned[]> {
  const rules = [...start];
  while (rules.length < training.maxRules) {
    const rule = await bestRule(training, rules);
    if (!rule) break;
    rules.push(rule);
  }
  for (const rule of [...rules]) {
    const at = rules.indexOf(rule);
    const better = await bestRule(training, rules.toSpliced(at, 1), rule);
    rules.splice(at, 1, ...(better ? [better] : []));
  }
  return rules;
}

/** CEL that is never unknown where a value is missing or a divisor is 0: it is false there. */
export function conditionOf(rule: Learned): string {
  const parts = rule.flatMap(({ of: { column, cuts }, cut, reaches }) => [
    ...column.guards,
    column.tests?.[reaches ? "yes" : "no"] ?? `${column.source} ${reaches ? ">=" : "<"} ${cuts[cut]}`,
  ]);
  return distinct(parts).join(" && ");
}

export const featuresOf = (rule: Learned): string[] => rule.flatMap(({ of }) => of.column.features);

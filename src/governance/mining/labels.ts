import { TroikaError } from "../../core/errors.js";
import type { SubgraphConfig } from "../../graph/config.js";
import { yielder } from "../pace.js";
import {
  type Band,
  bandBefore,
  MAX_RULES,
  type MinedRule,
  namer,
  passingTests,
  periodOf,
  weightOf,
  withoutMined,
  withRules,
} from "./candidate.js";
import { columnsOf } from "./columns.js";
import { fieldsOf } from "./fields.js";
import { drawRows, type LabelledRow, surveyLabels } from "./labelled-rows.js";
import { conditionOf, featuresOf, fires, type Learned, learnRules } from "./learner.js";
import { shareOf, surpriseOf } from "./sample.js";
import { agentWith, type Source } from "./source.js";
import { type Binned, binColumns, evaluateRow, type ReadRow, readRows } from "./table.js";

export const PREFIX = "mined";
const SCORE = "mined_score";
/** The later period has a fifth of the bad rows, and no more than a fair estimate needs: the newest teach the most. */
const LATER = { share: 0.2, maxBad: 300 };
const TEST_COST = { rows: 1.5, share: 0.004 };
const FIRST_GUESS_OF_F1 = 0.7;

function qualityOf(rows: LabelledRow[], isFlagged: (at: number) => boolean) {
  const flagged = rows.filter((_, at) => isFlagged(at));
  const [caught = 0, bad = 0] = [flagged, rows].map((some) => weightOf(some.filter(({ isBad }) => isBad)));
  const all = weightOf(flagged);
  return {
    flagged: Math.round(all),
    precision: shareOf(caught, all),
    recall: shareOf(caught, bad),
    f1: shareOf(2 * caught, all + bad),
  };
}

/** Among so many tests, some fit any labels. A rule must be less likely by chance than one in all that were tried. */
function beatsChance(rule: Learned, table: Binned[], rows: LabelledRow[]): boolean {
  const bad = rows.filter(({ isBad }) => isBad);
  const flagged = rows.filter((_, at) => fires(rule, at));
  const caught = flagged.filter(({ isBad }) => isBad).length;
  const expected = (bad.length * weightOf(flagged)) / weightOf(rows);
  const tried = table.reduce((sum, { cuts }) => sum + 2 * cuts.length, 0);
  return caught > expected && surpriseOf(caught, expected) > rule.length * Math.log(tried);
}

/**
 * Rules for the highest F1. A row's weight grows with its place in time, since the rules are for what comes next.
 * A row that is `taken` by today's rules is neither won nor lost.
 */
async function learn(source: Source, table: Binned[], rows: LabelledRow[], taken: boolean[]): Promise<Learned[]> {
  const total = weightOf(rows);
  let before = 0;
  const recent = rows.map((row) => {
    before += row.weight;
    return { ...row, weight: (row.weight * 2 * before) / total };
  });
  const testCost = Math.max(TEST_COST.rows, TEST_COST.share * weightOf(recent.filter(({ isBad }) => isBad)));
  let rules: Learned[] = [];
  let f1 = FIRST_GUESS_OF_F1;
  for (let round = 0; round < 3; round++) {
    // Flagging more rows raises F1 just when their precision is over half of it.
    const falseAlarm = f1 / (2 - f1);
    const worth = Float64Array.from(recent, ({ isBad, weight }, at) =>
      taken[at] ? 0 : isBad ? weight : -falseAlarm * weight,
    );
    rules = await learnRules({ table, worth, testCost, maxRules: MAX_RULES, yieldTurn: yielder(source) }, rules);
    const isFlagged = (at: number) => (taken[at] ? rows[at]?.isBad === true : rules.some((rule) => fires(rule, at)));
    const reachedF1 = qualityOf(recent, isFlagged).f1 || f1 / 3;
    if (Math.abs(reachedF1 - f1) < 0.05) break;
    f1 = reachedF1;
  }
  return rules.filter((rule) => beatsChance(rule, table, rows));
}

/** Mined rules take only from the mildest bands, so no decision gets milder. */
export function bandsOf(
  { agent }: Source,
  { decide = [{ decision: "approve" }], on_unknown: review = "review" }: SubgraphConfig,
): Band[] {
  const [mildest = "approve", next = "decline"] = agent.graph.decisions;
  const decision = review === mildest ? next : review;
  return decide.flatMap((band) => (band.decision === mildest ? [bandBefore(band, SCORE, decision), band] : band));
}

/** What a version's own evaluation makes of each row. */
async function judged(source: Source, config: SubgraphConfig, rows: ReadRow[]) {
  const agent = agentWith(source, config);
  const yieldTurn = yielder(source);
  const results = [];
  for (const row of rows) {
    const { decision, evidence } = evaluateRow(agent, row);
    const named = (result: string) =>
      evidence.flatMap((each) => (each.type === "rule" && each.result === result ? each.name : []));
    results.push({
      isFlagged: decision !== undefined && decision !== agent.graph.decisions[0],
      fired: named("fired"),
      unknown: named("unknown"),
    });
    await yieldTurn();
  }
  return results;
}

/** Bands can be added only where they would neither rival others, nor take every request from a model. */
export const takesBands = ({ agent: { plan, graph }, today }: Source): boolean =>
  today.decide !== undefined || (graph.decisions.length === 0 && plan.model.length === 0);

function checkBands(source: Source): void {
  if (takesBands(source)) return;
  const { agent, subgraph } = source;
  throw new TroikaError("CONFLICT", {
    message: `Rules from labels flag through \`decide\`, and "${subgraph}" has none.`,
    hint: `Mine the subgraph that decides for "${agent.name}", or give this one bands.`,
  });
}

/** Proposes rules that flag the requests with a bad label. */
export async function mineLabels(source: Source) {
  const base = withoutMined(source.today, PREFIX);
  const survey = await surveyLabels(source);
  checkBands(source);
  const { fields, leftOut } = await fieldsOf(source, survey.examples);
  const { columns, features } = columnsOf(source, base, {
    fields,
    leftOut,
    inputs: survey.examples.usual,
    labels: survey.labels,
  });
  const probe = { ...source.today, features: { ...source.today.features, ...features } };
  const rows = await readRows(source, probe, await drawRows(source, survey, fields));

  const bad = rows.flatMap(({ isBad }, at) => (isBad ? at : []));
  const split = bad.at(-Math.min(LATER.maxBad, Math.ceil(LATER.share * bad.length))) ?? 0;
  const [earlier, later] = [rows.slice(0, split), rows.slice(split)];
  const table = await binColumns(
    source,
    columns,
    earlier,
    earlier.map(({ isBad }) => Number(isBad)),
  );
  const taken = (await judged(source, base, earlier)).map(({ isFlagged }) => isFlagged);
  const nextName = namer(base, PREFIX);
  const mined = (await learn(source, table, earlier, taken)).map(
    (rule): MinedRule => ({
      name: nextName(),
      condition: conditionOf(rule),
      action: `${SCORE} += 1`,
      features: featuresOf(rule),
    }),
  );
  const { kept, withheld, candidate } = passingTests(source, mined, (some) =>
    withRules(base, some, features, bandsOf(source, base)),
  );

  const [was, is] = [await judged(source, source.today, later), await judged(source, candidate, later)];
  const isMined = (name: string) => kept.some((rule) => rule.name === name);
  const report = {
    from: "labels" as const,
    labels: survey.labels.names,
    label_delay_ms: survey.labels.delayMs,
    chosen_on: periodOf(earlier),
    reported_on: periodOf(later),
    today: qualityOf(later, (at) => was[at]?.isFlagged === true),
    mined: qualityOf(later, (at) => is[at]?.fired.some(isMined) === true),
    candidate: qualityOf(later, (at) => is[at]?.isFlagged === true),
    unknown_rate: shareOf(weightOf(later.filter((_, at) => is[at]?.unknown.some(isMined))), weightOf(later)),
    rules: kept.map(({ name, condition }) => ({
      name,
      condition,
      ...qualityOf(later, (at) => is[at]?.fired.includes(name) === true),
    })),
    withheld,
    left_out: leftOut,
  };
  return { candidate, report };
}

import type { FeatureConfig, RuleConfig, SubgraphConfig } from "../../graph/config.js";
import { runRuleTests } from "../../graph/rules/rule-tests.js";
import { resolveSubgraph } from "../../graph/spec.js";
import { MINED_FEATURE } from "./columns.js";
import { agentWith, type Source } from "./source.js";

export const MAX_RULES = 12;

export type Band = NonNullable<SubgraphConfig["decide"]>[number];

export interface Withheld {
  condition: string;
  /** The subgraph's own test that it would fail. */
  test: string;
}

/** A band that takes from `band` the requests on which this score has moved. It goes just before it. */
export const bandBefore = ({ when }: Band, score: string, decision: string): Band => ({
  when: `${score} > 0${when === undefined ? "" : ` && (${when})`}`,
  decision,
});

/** Takes out what an earlier proposal put in, so that mining again replaces it. Its scores' names start with `prefix`. */
export function withoutMined(today: SubgraphConfig, prefix: string): SubgraphConfig {
  const isMined = (cel: unknown) => new RegExp(`^${prefix}\\w*_score (\\+= 1$|> 0)`).test(String(cel));
  const rules = today.rules?.filter(({ action }) => !isMined(action));
  const decide = today.decide?.filter(({ when }) => !isMined(when));
  const rest = JSON.stringify({ ...today, rules, decide, features: undefined });
  const features = Object.entries(today.features ?? {}).filter(
    ([key, { description }]) => description !== MINED_FEATURE || rest.includes(key),
  );
  return { ...today, features: today.features && Object.fromEntries(features), rules, decide };
}

export interface MinedRule extends RuleConfig {
  condition: string;
  features: string[];
}

export function withRules(
  base: SubgraphConfig,
  mined: MinedRule[],
  tried: Record<string, FeatureConfig>,
  decide: Band[],
): SubgraphConfig {
  const used = new Set(mined.flatMap(({ features }) => features));
  const features = { ...base.features, ...Object.fromEntries(Object.entries(tried).filter(([key]) => used.has(key))) };
  const { features: _features, rules = [], decide: _decide, tests, ...rest } = base;
  return {
    ...rest,
    ...(Object.keys(features).length > 0 && { features }),
    rules: [...rules, ...mined.map(({ features: _, ...rule }) => rule)],
    decide,
    ...(tests && { tests }),
  };
}

/** Names that no rule or pattern of the subgraph has. */
export function namer({ rules = [], patterns = [] }: SubgraphConfig, prefix: string): () => string {
  const taken = new Set([...rules, ...patterns].map(({ name }) => name));
  let number = 0;
  return () => {
    do number++;
    while (taken.has(`${prefix}_${number}`));
    return `${prefix}_${number}`;
  };
}

function failedTests(source: Source, config: SubgraphConfig): string[] {
  if (!config.tests?.length) return [];
  const { lists } = resolveSubgraph(source.subgraph, config);
  const results = runRuleTests(agentWith(source, config).graph, source.subgraph, config.tests, lists);
  return results.flatMap(({ name, passed }) => (passed ? [] : name));
}

/** The subgraph's tests are what its owners have promised, so what would fail one is held back, and named. */
export function passingTests<Mined extends { condition: string }>(
  source: Source,
  mined: Mined[],
  build: (mined: Mined[]) => SubgraphConfig,
) {
  const failing = failedTests(source, source.today);
  const kept: Mined[] = [];
  const withheld: Withheld[] = [];
  for (const each of mined) {
    const test = failedTests(source, build([...kept, each])).find((name) => !failing.includes(name));
    if (test === undefined) kept.push(each);
    else withheld.push({ condition: each.condition, test });
  }
  return { kept, withheld, candidate: kept.length > 0 ? build(kept) : source.today };
}

/** A stretch of event time, and how many requests its sampled rows stand for. */
export function periodOf(rows: { time: number; weight: number }[]) {
  const edge = (pick: (a: number, b: number) => number) =>
    new Date(rows.map(({ time }) => time).reduce((a, b) => pick(a, b))).toISOString();
  return { from: edge(Math.min), to: edge(Math.max), requests: Math.round(weightOf(rows)), sampled: rows.length };
}

export const weightOf = (rows: { weight: number }[]): number => rows.reduce((sum, { weight }) => sum + weight, 0);

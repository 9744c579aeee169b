import { multiplyExact } from "../../core/decimal.js";
import { own } from "../../core/json.js";
import { Unknown } from "../cel/expression.js";
import { NUMBER } from "../cel/types.js";
import { inferenceWeight } from "../edges/weights.js";
import type { EvalContext, Evidence } from "../graph.js";
import { evalContextIn } from "../graph.js";
import type { Subgraph } from "../subgraph.js";
import type { Firing } from "./outcomes.js";
import type { Rule, Target } from "./rule.js";
import type { Scopes } from "./scopes.js";

/** Only an inference edge that weighs more than this counts. */
const THRESHOLD = 0.8;
const WEIGHTED_NAME = /(?<![.\w])weighted_(\w+)/g;

/** `weighted_NAME` exists for a score NAME once something reads it, so other agents measure and journal nothing. */
export function declareWeightedScores(subgraphs: Subgraph[], derived: Map<string, Target>, scopes: Scopes): void {
  const sources = subgraphs.flatMap(({ spec: { rules = [], patterns = [], decide = [] } }) => [
    ...rules.flatMap(({ condition, action }) => [condition, action]),
    ...patterns.map(({ trigger_action }) => trigger_action),
    ...decide.map(({ when }) => when),
  ]);
  for (const [name, weighs = ""] of sources.join("\n").matchAll(WEIGHTED_NAME)) {
    if (derived.has(name) || derived.get(weighs)?.kind !== "score") continue;
    derived.set(name, { name, kind: "score", rules: [], initial: 0, weighs });
    scopes.derived[name] = NUMBER;
  }
}

const coverageIn = (context: EvalContext, rule: Rule) => own(context.reads?.coverage, rule.uuid) ?? 1;

/** The rule once more, adding its priority times its weight. Unknowns then branch as they do for any score. */
function weighed(rule: Rule): Rule {
  const { condition, value: amount = condition, priority } = rule;
  const weightIn = (variables: Record<string, unknown>) =>
    inferenceWeight(priority, coverageIn(evalContextIn(variables), rule));
  return {
    ...rule,
    condition: {
      ...condition,
      evaluate: (variables) => weightIn(variables) > THRESHOLD && condition.evaluate(variables),
    },
    value: {
      ...amount,
      evaluate(variables) {
        const value = amount.evaluate(variables);
        return value instanceof Unknown
          ? value
          : multiplyExact(priority * Math.sign(Number(value)), weightIn(variables));
      },
    },
  };
}

/** Call it once the scores have their rules. */
export function addWeightedRules(derived: Map<string, Target>): void {
  for (const target of derived.values()) {
    if (target.weighs === undefined) continue;
    const rules = derived.get(target.weighs)?.rules ?? [];
    target.rules = rules.filter(({ priority }) => inferenceWeight(priority) > THRESHOLD).map(weighed);
  }
}

export function weightedEvidence(name: string, firings: Firing[], total: number, context: EvalContext): Evidence[] {
  const edges = firings.map(({ rule, value, doubt }) => ({
    name: rule.name,
    uuid: rule.uuid,
    result: doubt || value instanceof Unknown ? "unknown" : "fired",
    priority: rule.priority,
    coverage: coverageIn(context, rule),
    weight: inferenceWeight(rule.priority, coverageIn(context, rule)),
    ...(typeof value === "number" && { adds: value }),
  }));
  return edges.length > 0 ? [{ type: "weighted_score", name, value: total, edges }] : [];
}

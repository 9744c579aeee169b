import { distinct } from "../../core/collections.js";
import { derivedUuid } from "../../core/hash.js";
import type { Json } from "../../core/json.js";
import type { Expression } from "../cel/expression.js";
import { NUMBER, type ValueType } from "../cel/types.js";
import { WORDS } from "../cel/values.js";
import type { RuleConfig } from "../config.js";
import type { Pattern } from "../patterns/judge.js";
import { patternCondition } from "../patterns/judge.js";
import type { Subgraph } from "../subgraph.js";
import { type Action, constantText, parseAction } from "./actions.js";
import { type Checker, isBuiltIn, preview, rootOf, type Scope } from "./checker.js";
import type { Scopes } from "./scopes.js";

/** A rule whose action is read, and whose expressions are not yet compiled. */
export interface ParsedRule {
  uuid: string;
  name: string;
  priority: number;
  action: Action;
  config: RuleConfig;
  subgraph: Subgraph;
  at: Checker;
  /** It stands in the place of a condition. */
  pattern?: Pattern;
}

export interface Rule extends ParsedRule {
  condition: Expression;
  /** A score's amount, or a conclusion's value. */
  value?: Expression;
  paths: string[];
  /** The scores and conclusions that it reads. */
  reads: string[];
}

/** A score or a conclusion, with the rules that give it. */
export interface Target {
  name: string;
  kind: "score" | "conclusion";
  rules: Rule[];
  /** What rules read when none of them fired. */
  initial: Json;
  /** For a weighted score: the score whose rules it weighs. */
  weighs?: string;
}

export const placeOfAction = ({ at, pattern }: ParsedRule): Checker => at.under(pattern ? "trigger_action" : "action");

const INITIAL: Partial<Record<ValueType["kind"], Json>> = { number: 0, string: "", bool: false, list: [] };

export function parseRules(subgraph: Subgraph): ParsedRule[] {
  const names = new Set<string>();
  return (subgraph.spec.rules ?? []).flatMap((config, index) => {
    const at = subgraph.at.under("rules", index);
    const { name, priority = 0, guard } = config;
    if (names.has(name)) at.under("name").fault(`Two rules are named "${name}".`, "Give each a name of its own.");
    names.add(name);
    const action = parseAction(config.action, at.under("action"));
    if (!action) return [];
    if ((action.kind === "deny") !== (guard !== undefined)) {
      if (guard) at.under("action").fault("A guard can only deny.", 'Write deny "the reason", or remove `guard`.');
      else at.under("action").fault("Only a guard can deny.", 'Add guard: TOOL, or write decision = "decline".');
      return [];
    }
    return [{ uuid: derivedUuid("rule", subgraph.spec.name, name), name, priority, action, config, subgraph, at }];
  });
}

/** Finds the scores and conclusions, and puts their types in `scopes`. Their rules are added once compiled. */
export function declareTargets(parsedRules: ParsedRule[], scopes: Scopes): Map<string, Target> {
  const targets = new Map<string, Target>();
  const types = new Map<string, ValueType>();
  for (const parsed of parsedRules) {
    const { action } = parsed;
    if (!("target" in action)) continue;
    const at = placeOfAction(parsed);
    const { target: name, kind } = action;
    // Types from the expression alone, so that `initial` is the same when a stored graph is compiled unchecked.
    const type = kind === "score" ? NUMBER : preview(action.source).type;
    const known = types.get(name);
    const target = targets.get(name) ?? { name, kind, rules: [], initial: null };
    targets.set(name, target);
    if (name === "decision") {
      if (kind === "score" || constantText(action.source) === undefined) {
        at.fault("A rule sets the decision to one text in quotes.", 'Write decision = "decline".');
      }
      continue;
    }
    if (isBuiltIn(name) || scopes.entityTypes.includes(name)) {
      at.fault(`"${name}" already has a meaning in rules.`, `Choose another name for the ${kind}.`);
    } else if (target.kind !== kind) {
      at.fault(`"${name}" is a ${target.kind} in another rule, and a ${kind} here.`, "Use either += and -=, or =.");
    } else if (known && known.kind !== "any" && type.kind !== "any" && known.kind !== type.kind) {
      at.fault(`"${name}" is ${WORDS[known.kind]} in another rule, and ${WORDS[type.kind]} here.`, "Keep to one kind.");
    } else if (!known || known.kind === "any") {
      types.set(name, type);
      target.initial = INITIAL[type.kind] ?? null;
      scopes.derived[name] = type;
    }
  }
  return targets;
}

export const derivedIn = (paths: string[], targets: Map<string, Target>): string[] =>
  distinct(paths.map(rootOf)).filter((name) => targets.has(name));

export function compileRule(parsed: ParsedRule, scope: Scope | "untyped", targets: Map<string, Target>): Rule {
  const { action, at, config, pattern } = parsed;
  const condition = pattern
    ? patternCondition(pattern)
    : at.under("condition").expression(config.condition, scope, "bool");
  const value =
    "source" in action
      ? placeOfAction(parsed).expression(action.source, scope, action.kind === "score" ? "number" : "any")
      : undefined;
  const paths = distinct([...condition.paths, ...(value?.paths ?? [])]);
  return { ...parsed, condition, value, paths, reads: derivedIn(paths, targets) };
}

/** Each target comes after all that its rules read. A cycle is reported at the rule that closes it. */
export function inDependencyOrder(targets: Map<string, Target>): Target[] {
  const ordered = new Set<Target>();
  const trail: { target: Target; rule: Rule; read: string }[] = [];
  function visit(target: Target | undefined): void {
    if (!target || ordered.has(target)) return;
    const start = trail.findIndex((step) => step.target === target);
    if (start >= 0) {
      const steps = trail
        .slice(start)
        .map((step) => `${step.rule.name} reads ${step.read} and sets ${step.target.name}`);
      trail
        .at(-1)
        ?.rule.at.under("condition")
        .fault(
          `These rules form a cycle: ${steps.join("; ")}.`,
          "A rule cannot depend on what it sets. Let it set a score or a conclusion of another name.",
        );
      return;
    }
    for (const rule of target.rules) {
      for (const read of rule.reads) {
        trail.push({ target, rule, read });
        visit(targets.get(read));
        trail.pop();
      }
    }
    ordered.add(target);
  }
  for (const target of targets.values()) visit(target);
  return [...ordered];
}

import { addExact } from "../../core/decimal.js";
import type { Json, JsonObject } from "../../core/json.js";
import { withinBudget } from "../cel/budget.js";
import { Unknown } from "../cel/expression.js";
import { equal, mergeUnknown } from "../cel/values.js";
import type { EvalContext } from "../graph.js";
import type { Subgraph } from "../subgraph.js";
import { type Frame, ruleFrame } from "./frame.js";
import { conclusionOutcomes, distinctValues, type Firing, type Outcomes, scoreOutcomes } from "./outcomes.js";
import type { Program } from "./program.js";
import type { Rule } from "./rule.js";

/** One way that the scores and conclusions could be, if each unknown rule were true or false. */
export type World = Record<string, Json | Unknown>;

const MAX_WORLDS = 1024;

/**
 * Runs the rules in every world that the unknown ones leave possible. Nearly always there is one. Past the limit a
 * value is simply unknown, which loses precision and never soundness.
 */
export class Inference {
  worlds: World[] = [{}];
  /** Each score as far as it is sure, and each conclusion that is. */
  readonly output: JsonObject = {};
  /** Why a score or a conclusion is not sure. */
  readonly doubts = new Map<string, Unknown>();
  /** Over all worlds: a firing is sure only if it is the same in each. By target, in the order they ran. */
  readonly firings = new Map<string, Firing[]>();
  readonly #frames: Frame[];
  readonly #without: readonly string[] | undefined;

  constructor(program: Program, context: EvalContext, without?: readonly string[]) {
    this.#frames = program.needs.map((needs) => ruleFrame(needs, context));
    this.#without = without;
    for (const target of program.targets) this.#settle(target);
  }

  /** The subgraph's variables, with the named scores and conclusions as they are in `world`. */
  frame(subgraph: Subgraph, reads: string[], world: World | undefined): Frame {
    const frame = this.#frames[subgraph.index] as Frame;
    for (const name of reads) frame.variables[name] = world?.[name];
    return frame;
  }

  /** Why something that reads these differs between worlds. */
  doubtAbout(reads: string[], first?: Unknown): Unknown | undefined {
    return reads.flatMap((name) => this.doubts.get(name) ?? []).reduce<Unknown | undefined>(mergeUnknown, first);
  }

  /** The firings in each world, or in just one if the rules read nothing that differs. */
  fire(name: string, rules: Rule[]): Firing[][] {
    const differs = this.worlds.length > 1 && rules.some(({ reads }) => reads.some((read) => this.doubts.has(read)));
    const worlds = differs ? this.worlds : this.worlds.slice(0, 1);
    const byWorld = worlds.map((): Firing[] => []);
    const overall: Firing[] = [];
    for (const rule of rules) {
      if (this.#without?.includes(rule.name)) continue;
      if (differs && rule.reads.length > 0) {
        const each = worlds.map((world) => this.#fireIn(world, rule));
        for (const [at, firing] of each.entries()) if (firing) byWorld[at]?.push(firing);
        overall.push(...this.#overall(each));
      } else {
        const firing = this.#fireIn(worlds[0], rule);
        if (!firing) continue;
        for (const firings of byWorld) firings.push(firing);
        overall.push(firing);
      }
    }
    this.firings.set(name, overall);
    return byWorld;
  }

  #fireIn(world: World | undefined, rule: Rule): Firing | undefined {
    const { variables, unanswered } = this.frame(rule.subgraph, rule.reads, world);
    const verdict = unanswered ?? rule.condition.evaluate(variables);
    if (verdict === false) return undefined;
    const { action } = rule;
    let value = "text" in action ? action.text : withinBudget(rule.value?.evaluate(variables) ?? null);
    if (action.kind === "score" && typeof value === "number") value = action.sign * value + 0;
    return { rule, value, doubt: verdict instanceof Unknown ? verdict : undefined };
  }

  #overall(each: (Firing | undefined)[]): Firing[] {
    const first = each.find((firing) => firing !== undefined);
    if (!first) return [];
    const { rule } = first;
    const ownDoubt = each.find((firing) => firing?.doubt)?.doubt;
    const doubt = this.doubtAbout(rule.reads, ownDoubt);
    const sameValue = each.every((firing) => !firing || equal(firing.value, first.value));
    const always = each.every((firing) => firing !== undefined);
    return [{ rule, value: sameValue || !doubt ? first.value : doubt, doubt: always ? ownDoubt : doubt }];
  }

  #settle({ name, kind, rules, initial, thresholds }: Program["targets"][number]): void {
    const byWorld = this.fire(name, rules);
    const firings = this.firings.get(name) ?? [];
    let doubt: Unknown | undefined;
    for (const firing of firings) {
      if (firing.doubt) doubt = mergeUnknown(doubt, firing.doubt);
      if (firing.value instanceof Unknown) doubt = mergeUnknown(doubt, firing.value);
    }
    let outcomes: Outcomes[];
    if (kind === "score") {
      let sure = 0;
      for (const { doubt, value } of firings) if (!doubt && typeof value === "number") sure = addExact(sure, value);
      this.output[name] = sure;
      outcomes = doubt ? byWorld.map((each) => scoreOutcomes(each, thresholds, MAX_WORLDS / byWorld.length)) : [[sure]];
    } else {
      outcomes = byWorld.map((each) => conclusionOutcomes(each, initial));
      const [value = null, ...others] = distinctValues(outcomes.flatMap((values) => values ?? []));
      if (others.length > 0 || outcomes.includes(undefined)) doubt ??= new Unknown([], `rules disagree on ${name}`);
      else {
        doubt = undefined;
        if (firings.some((firing) => !firing.doubt) || !equal(value, initial)) this.output[name] = value;
      }
    }
    if (doubt) this.doubts.set(name, doubt);
    if (doubt && thresholds?.length !== 0) this.#branch(name, outcomes, doubt);
    else for (const world of this.worlds) world[name] = doubt ?? outcomes[0]?.[0] ?? null;
  }

  #branch(name: string, outcomes: Outcomes[], doubt: Unknown): void {
    const inWorld = (at: number) => outcomes[outcomes.length > 1 ? at : 0] ?? [doubt];
    const count = this.worlds.reduce((sum, _, at) => sum + inWorld(at).length, 0);
    this.worlds = this.worlds.flatMap((world, at) => {
      const values = count > MAX_WORLDS && inWorld(at).length > 1 ? [doubt] : inWorld(at);
      return values.map((value) => ({ ...world, [name]: value }));
    });
  }
}

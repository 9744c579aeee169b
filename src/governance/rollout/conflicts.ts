import { LRUCache } from "lru-cache";
import { canonicalJson } from "../../core/canonical-json.js";
import { Unknown } from "../../graph/cel/expression.js";
import type { Conflict, Evidence } from "../../graph/graph.js";
import { parseAction } from "../../graph/rules/actions.js";
import { Checker, preview } from "../../graph/rules/checker.js";

/** What an action moves or concludes, and its value if that is fixed. */
const actions = new LRUCache<string, { target?: string; value?: string }>({
  max: 5000,
  memoMethod(written) {
    const action = parseAction(written, new Checker());
    if (!action || !("target" in action)) return {};
    // Evidence cuts a long action short.
    const expression = action.kind === "conclusion" && !written.endsWith("…") ? preview(action.source) : undefined;
    const value = expression?.paths.length === 0 ? expression.evaluate({}) : undefined;
    return {
      target: action.target,
      value: value === undefined || value instanceof Unknown ? undefined : canonicalJson(value),
    };
  },
});

export const firedRules = (evidence: Evidence[]): Evidence[] =>
  evidence.filter(({ result, uuid }) => result === "fired" && uuid !== undefined);

function areOpposed(a: Evidence, b: Evidence, ties: Conflict[]): boolean {
  if (a.outranked_by === b.name || b.outranked_by === a.name) return true;
  const [first, second] = [actions.memo(String(a.action)), actions.memo(String(b.action))];
  if (first.target !== second.target) return false;
  if (typeof a.weight === "number" && typeof b.weight === "number") return a.weight * b.weight < 0;
  if (first.value !== undefined && second.value !== undefined) return first.value !== second.value;
  return ties.some(({ rules }) => {
    const [x, y] = [a, b].map(({ name }) => rules.find((rule) => rule.name === name));
    return x && y && canonicalJson(x.value) !== canonicalJson(y.value);
  });
}

/** Each watched rule with another that reached the opposite conclusion, or moved its score the other way. */
export function opposedRules(fired: Evidence[], ties: Conflict[], isWatched: (uuid: string) => boolean) {
  return fired
    .filter(({ uuid }) => isWatched(String(uuid)))
    .flatMap((rule) =>
      fired
        .filter((other) => other !== rule && areOpposed(rule, other, ties))
        .map((other): [string, string] => [rule.name, other.name]),
    );
}

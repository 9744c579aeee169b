import { distinct } from "../../core/collections.js";
import type { Expression } from "../cel/expression.js";
import type { Subgraph } from "../subgraph.js";
import { constantText } from "./actions.js";
import type { Scope } from "./checker.js";
import { derivedIn, type Target } from "./rule.js";

export interface Band {
  when?: Expression;
  /** The scores and conclusions that it reads. */
  reads: string[];
  decision: string;
  askModel?: string[];
}

export interface Bands {
  subgraph: Subgraph;
  bands: Band[];
  onUnknown: string;
  /** Every decision, mildest first. */
  decisions: string[];
}

/** The one subgraph that has `decide`. */
export function decidingSubgraph(subgraphs: Subgraph[], targets: Map<string, Target>): Subgraph | undefined {
  const [first, ...others] = subgraphs.filter(({ spec }) => spec.decide);
  for (const { at } of others) {
    at.under("decide").fault(
      `The subgraph "${first?.spec.name}" already has the bands of an agent that uses both.`,
      'Keep `decide` in one. The other can add to its scores, or set decision = "decline".',
    );
  }
  for (const { spec, at } of subgraphs) {
    for (const key of ["on_unknown", "strictness"] as const) {
      if (first && !spec.decide && spec[key] && String(spec[key]) !== String(first.spec[key] ?? "review"))
        at.under(key).fault(`${key} needs bands.`, "Move it next to `decide`.");
    }
  }
  for (const { at } of first ? [] : (targets.get("decision")?.rules ?? [])) {
    at.under("action").fault("This rule sets the decision, but no bands decide the other requests.", "Add `decide`.");
  }
  return first;
}

/** Approve is the mildest and decline the strictest. Of the others, one in an earlier band is stricter. */
function defaultStrictness(ofBands: string[], others: string[], onUnknown: string): string[] {
  const rank = (decision: string) => Number(decision === "decline") - Number(decision === "approve");
  const byRank = (a: string, b: string) => rank(a) - rank(b);
  const order = distinct([...distinct(ofBands).reverse(), ...others]).sort(byRank);
  return (order.includes(onUnknown) ? order : order.toSpliced(1, 0, onUnknown)).sort(byRank);
}

export function compileBands(subgraph: Subgraph, scope: Scope, targets: Map<string, Target>): Bands {
  const { decide = [], on_unknown: onUnknown = "review", strictness } = subgraph.spec;
  const bands = decide.map(({ when: source, decision, ask_model: askModel }, index): Band => {
    const at = subgraph.at.under("decide", index);
    if (source === undefined && index < decide.length - 1) {
      at.fault("This band has no `when`, so the bands after it can never match.", "Give it one, or put it last.");
    }
    const when = source === undefined ? undefined : at.under("when").expression(source, scope, "bool");
    return { when, reads: derivedIn(when?.paths ?? [], targets), decision, askModel };
  });
  const ofRules = (targets.get("decision")?.rules ?? []).flatMap(
    ({ value }) => constantText(value?.source ?? "") ?? [],
  );
  const others = [...bands.flatMap((band) => band.askModel ?? []), ...ofRules];
  const inferred = defaultStrictness(
    bands.map((band) => band.decision),
    others,
    onUnknown,
  );
  const unranked = inferred.filter((decision) => strictness && !strictness.includes(decision));
  if (unranked.length > 0) {
    subgraph.at.under("strictness").fault(`strictness lacks ${unranked.join(", ")}.`, "List all, mildest first.");
  }
  return { subgraph, bands, onUnknown, decisions: distinct([...(strictness ?? []), ...inferred]) };
}

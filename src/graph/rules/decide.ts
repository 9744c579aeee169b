import { distinct } from "../../core/collections.js";
import { Unknown } from "../cel/expression.js";
import { mergeUnknown } from "../cel/values.js";
import type { Evidence } from "../graph.js";
import type { Band, Bands } from "./bands.js";
import { doubtOf, seenIn } from "./evidence.js";
import type { Inference, World } from "./inference.js";
import { contenders, type Firing } from "./outcomes.js";
import type { Rule } from "./rule.js";

interface Decided {
  decision: string;
  askModel?: string[];
  evidence: Evidence[];
}

export const strictest = ({ decisions }: Bands, among: unknown[]): string | undefined =>
  decisions.findLast((decision) => among.includes(decision));

/** The decisions that rules may have set. Undefined among them: none may have, and the bands decide. */
function overrides(bands: Bands, firings: Firing[]): (string | undefined)[] {
  if (firings.length === 0) return [undefined];
  const { sure, maybe } = contenders(firings);
  const settled = strictest(
    bands,
    sure.map(({ value }) => value),
  );
  const tied = sure[0]?.rule.priority;
  const others = maybe.map(({ rule, value }) => strictest(bands, rule.priority === tied ? [value, settled] : [value]));
  return [settled, ...others];
}

/** Notes each band that may be the first to match, with its doubt if its own condition is unknown. */
function matchBands(
  bands: Bands,
  inference: Inference,
  world: World,
  matched: Map<Band, Unknown | undefined>,
): boolean {
  for (const band of bands.bands) {
    const { variables, unanswered } = inference.frame(bands.subgraph, band.reads, world);
    const verdict = unanswered ?? band.when?.evaluate(variables) ?? true;
    if (verdict === false) continue;
    matched.set(band, verdict instanceof Unknown ? verdict : matched.get(band));
    if (verdict === true) return true;
  }
  return false;
}

function bandEvidence(bands: Bands, band: Band, inference: Inference, result: string, doubt?: Unknown): Evidence {
  // The last band has no condition: it rests on what the ones before it saw.
  const seen = band.when ? [band] : bands.bands;
  const reads = seen.flatMap((each) => each.reads);
  const frame = inference.frame(bands.subgraph, reads, inference.output);
  return {
    type: "band",
    name: band.when?.source ?? "otherwise",
    subgraph: bands.subgraph.spec.name,
    result,
    decision: band.decision,
    ...seenIn(frame, bands.subgraph, distinct(seen.flatMap((each) => each.when?.paths ?? []))),
    ...(doubt && doubtOf(doubt)),
  };
}

export function decide(bands: Bands, rules: Rule[], inference: Inference): Decided {
  const byWorld = inference.fire("decision", rules).map((firings) => overrides(bands, firings));
  const matched = new Map<Band, Unknown | undefined>();
  const endings: Pick<Band, "decision" | "askModel">[] = [];
  let unmatched = false;
  for (const [at, world] of inference.worlds.entries()) {
    for (const decision of byWorld[at] ?? byWorld[0] ?? []) {
      if (decision !== undefined) endings.push({ decision });
      else if (!matchBands(bands, inference, world, matched)) unmatched = true;
    }
  }
  endings.push(...matched.keys(), ...(unmatched ? [{ decision: bands.onUnknown }] : []));
  const evidence = bands.bands.flatMap((band) => {
    if (!matched.has(band)) return [];
    const doubt = matched.get(band);
    return bandEvidence(bands, band, inference, doubt ? "unknown" : endings.length > 1 ? "possible" : "matched", doubt);
  });
  const possible = bands.decisions.filter((decision) => endings.some((ending) => ending.decision === decision));
  const [mildest = bands.onUnknown] = possible;
  if (possible.length === 1) {
    if (unmatched)
      evidence.push({ type: "on_unknown", name: "on_unknown", decision: mildest, reason: "no band matched" });
    // A model may choose only what it could have chosen whichever way the unknowns fell.
    const askModel = endings[0]?.askModel?.filter((choice) => endings.every((each) => each.askModel?.includes(choice)));
    return askModel?.length ? { decision: mildest, askModel, evidence } : { decision: mildest, evidence };
  }
  const decision = strictest(bands, [bands.onUnknown, mildest]) ?? bands.onUnknown;
  const direct = [...matched.values(), ...(inference.firings.get("decision") ?? []).map((firing) => firing.doubt)];
  const doubt = inference.doubtAbout(
    bands.bands.flatMap((band) => band.reads),
    direct.filter((each) => each !== undefined).reduce<Unknown | undefined>(mergeUnknown, undefined),
  );
  evidence.push({ type: "on_unknown", name: "on_unknown", decision, possible, ...(doubt && doubtOf(doubt)) });
  return { decision, evidence };
}

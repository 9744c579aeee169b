import { isObject } from "../../core/json.js";
import type { Conflict, Evidence, GraphReads } from "../../graph/graph.js";
import type { Outcome, RunStarted } from "../../loop/journal/events.js";
import { stateOf } from "../../loop/machine/states.js";
import type { HistoryStore, RunRow } from "../history/store.js";
import { Sample, shareOf } from "../mining/sample.js";
import { yielder } from "../pace.js";
import { firedRules, opposedRules } from "../rollout/conflicts.js";
import type { Gap, ReportStore, Span } from "./store.js";

export interface Stores {
  history: HistoryStore;
  reports: ReportStore;
}

/** What drift is measured on. */
export interface Observed {
  input: RunStarted["input"];
  features: GraphReads["features"];
  decision: unknown;
  decidedBy: string;
}

const SAMPLE = { rows: 5000, largeAfterCharacters: 10_000 };
const MAX_CONFLICTS_LISTED = 10;
const STATES = ["INIT", "THINK", "ACT", "OBSERVE", "WAIT", "ERROR", "TERMINATE"] as const;

const add = <Key>(counts: Map<Key, number>, key: Key, amount = 1) => counts.set(key, (counts.get(key) ?? 0) + amount);

/** The band that sent a request to the model is no ground for what the model then chose. A passage comes with its rule. */
const isGround = ({ type, result, status }: Evidence): boolean =>
  result === "fired" ||
  result === "grounded" ||
  type === "guards" ||
  (type === "tool" && ["success", "applied"].includes(String(status)));

/** A record ends the work that it tells of, but an interruption or an answer ends whatever was going on. */
function stateBetween({ earlier, later }: Gap) {
  if (earlier === "run_paused") return "WAIT";
  if (later === "run_interrupted") return stateOf(earlier) === "ACT" ? "ACT" : "THINK";
  if (later === "run_paused") return "ACT";
  return earlier === "run_failed" ? "ERROR" : stateOf(later);
}

/** Counts over one agent's answered runs. */
export class RunTally {
  runs = 0;
  conflicts = 0;
  stepsExceeded = 0;
  /** By the rules or the model. The fallback is nobody's word. */
  decisions = 0;
  covered = 0;
  readonly decidedBy = { graph: 0, model: 0, fallback: 0 };
  /** By UUID, the runs in which a rule fired, and in which it could not be judged. */
  readonly fired = new Map<string, number>();
  readonly unknown = new Map<string, number>();
  readonly sample = new Sample<Observed>(SAMPLE.rows);
  readonly #opposed = new Map<string, number>();
  readonly #stateMs = new Map<string, number>();

  add({ started, read, answer }: RunRow): void {
    if (answer === null) return;
    const { outcome, conflicts: ties = [] }: { outcome: Outcome; conflicts?: Conflict[] } = JSON.parse(answer);
    const { evidence_path: evidence, decided_by: decidedBy, status } = outcome;
    this.runs++;
    this.decidedBy[decidedBy]++;
    if (outcome.reason === "max_steps") this.stepsExceeded++;
    if (status === "completed" && decidedBy !== "fallback") {
      this.decisions++;
      if (decidedBy === "graph" || evidence.some(isGround)) this.covered++;
    }
    const judged = evidence.flatMap((each) => (Array.isArray(each.edges) ? each.edges.filter(isObject) : each));
    for (const [result, counts] of [
      ["fired", this.fired],
      ["unknown", this.unknown],
    ] as const) {
      for (const uuid of new Set(judged.flatMap((each) => (each.result === result ? String(each.uuid) : []))))
        add(counts, uuid);
    }
    const pairs = new Set(
      opposedRules(firedRules(evidence), ties, () => true).map((pair) => JSON.stringify(pair.sort())),
    );
    if (pairs.size > 0) this.conflicts++;
    for (const pair of pairs) add(this.#opposed, pair);

    // A large input would make the sample large, so it counts as having no fields.
    const input = started.length > SAMPLE.largeAfterCharacters ? {} : JSON.parse(started).input;
    const features = read === null ? undefined : JSON.parse(read).reads.features;
    this.sample.offer({ input, features, decision: outcome.output.decision, decidedBy });
  }

  addGaps(gaps: Gap[]): void {
    for (const gap of gaps) add(this.#stateMs, stateBetween(gap), gap.ms);
  }

  opposed = () =>
    [...this.#opposed]
      .sort((a, b) => b[1] - a[1])
      .slice(0, MAX_CONFLICTS_LISTED)
      .map(([pair, runs]) => {
        const [rule, against] = JSON.parse(pair) as [string, string];
        return { rule, against, runs };
      });

  /** Waiting for a person would dwarf the rest, so the shares are of the other states' time. */
  states() {
    const msOf = (state: string) => this.#stateMs.get(state) ?? 0;
    const working = STATES.reduce((sum, state) => (state === "WAIT" ? sum : sum + msOf(state)), 0);
    return STATES.map((state) => ({
      state,
      total_ms: msOf(state),
      share: state === "WAIT" ? null : shareOf(msOf(state), working),
    }));
  }
}

/** Reads the runs that began in the span, a page at a time. */
export async function tallyRuns({ history, reports }: Stores, agent: string, span: Span, signal: AbortSignal) {
  const yieldTurn = yielder({ signal });
  const tally = new RunTally();
  const stretch = await reports.stretchOf({ agent, ...span });
  for (let last: RunRow | undefined; ; ) {
    const after = last?.arrival ?? stretch.after;
    const page = await history.scanRuns({ agent, after, afterPosition: last?.position, to: stretch.to });
    last = page.at(-1);
    if (!last) return tally;
    tally.addGaps(await reports.totalGaps({ agent, after, to: last.arrival }));
    for (const row of page) {
      tally.add(row);
      await yieldTurn();
    }
  }
}

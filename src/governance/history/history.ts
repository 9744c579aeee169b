import { canonicalJson } from "../../core/canonical-json.js";
import { TroikaError } from "../../core/errors.js";
import { own } from "../../core/json.js";
import { linkNeedsOf } from "../../graph/links/compile.js";
import { definitionsOf } from "../../graph/links/store.js";
import type { Agent } from "../../loop/plan/agent.js";
import { planReader } from "../../loop/plan/reader.js";
import { type Candidate, PastReads, queryOf, type Reading } from "./reads.js";
import { type PastRequest, pastRequests } from "./requests.js";
import type { HistoryStore, Scratch, Survey } from "./store.js";

export type { Candidate, PastRequest, Reading };

export interface Past extends PastRequest {
  /** For each candidate, in their order. */
  readings: Reading[];
}

export interface HistoryOptions {
  /** Only from the first of the agent's last so many runs. */
  lastRuns?: number;
  /** Only what arrived after this position. */
  afterArrival?: number;
  /** Also the events of the agent's subgraphs that have no run of it, as those of `troika run --history-only`. */
  loneEvents?: boolean;
  signal?: AbortSignal;
}

export interface HistoryPage {
  requests: Past[];
  /** For each candidate: to look up more, as a guard does. */
  readers: Pick<PastReads, "lookUp">[];
}

/** Whether the store holds the events that the candidate would have stored, had it been live from the start. */
function fitsStore({ graph, plan }: Agent, past: Agent[], { indexed, linked }: Survey): boolean {
  const stored = new Set(linked.map(({ subgraph, type, definition }) => canonicalJson([subgraph, type, definition])));
  for (const [name, needs] of Object.entries(linkNeedsOf(plan.subgraphs))) {
    if (!definitionsOf(needs).every((each) => stored.has(canonicalJson([name, ...each])))) return false;
  }
  return Object.entries(graph.remembers).every(([name, { time, cooldowns }]) => {
    const entities = Object.entries(plan.subgraphs.find((spec) => spec.name === name)?.entities ?? {});
    return (
      entities.every(([type, source]) => own(own(indexed, name), type) === source) &&
      past.every((agent) => {
        const then = own(agent.graph.remembers, name);
        return then !== undefined && then.time === time && cooldowns.every((key) => then.cooldowns.includes(key));
      })
    );
  });
}

/** Two candidates with the same shape store the same events. */
const shapeOf = ({ graph, plan }: Agent): string =>
  canonicalJson([
    graph.remembers,
    plan.subgraphs.map(({ entities, traversals }) => [entities, !traversals]),
    linkNeedsOf(plan.subgraphs),
  ]);

/** Stores all of the agent's past again, as this candidate would have. */
async function fill(scratch: Scratch, store: HistoryStore, agent: Agent, to: number, signal?: AbortSignal) {
  const subgraphs = agent.plan.subgraphs.map(({ name }) => name);
  if (agent.plan.subgraphs.some(({ traversals }) => traversals))
    await scratch.startLinks(linkNeedsOf(agent.plan.subgraphs));
  let copying: Promise<void> | undefined;
  for await (const page of pastRequests(store, agent.name, subgraphs, { after: 0, to })) {
    const events = page.flatMap((request) => {
      const query = queryOf(agent.graph, request);
      if (!query || query instanceof TroikaError) return [];
      const { key, labels, arrival: asOf, run } = request;
      const events = query.events.map((part) => ({ ...part, features: [] }));
      // Only a run starts a pattern's cooldown.
      return { query: { events, lookups: [], sequences: run && query.sequences }, asOf, key, labels };
    });
    await copying;
    signal?.throwIfAborted();
    copying = scratch.copyEvents(events);
    copying.catch(() => {});
  }
  await copying;
}

/**
 * Pages through the live agent's past in the order of arrival, up to the moment of the call, and gives each request
 * with what each candidate would have read for it. A candidate that stores events otherwise than they were stored
 * gets a scratch store, so live data is never changed.
 */
export async function* readHistory(
  store: HistoryStore,
  live: Agent,
  candidates: Candidate[],
  { lastRuns, afterArrival = 0, loneEvents = false, signal }: HistoryOptions = {},
): AsyncGenerator<HistoryPage> {
  const survey = await store.surveyHistory({ agent: live.name, lastRuns });
  const past = await Promise.all(survey.plans.map(planReader(store.readPlan)));
  const scratches = new Map<string, Scratch>();
  try {
    const readers: PastReads[] = [];
    for (const candidate of candidates) {
      const { agent } = candidate;
      const shape = fitsStore(agent, [live, ...past], survey) ? undefined : shapeOf(agent);
      if (shape !== undefined && !scratches.has(shape)) {
        const scratch = await store.openScratch();
        scratches.set(shape, scratch);
        await fill(scratch, store, agent, survey.to, signal);
      }
      readers.push(new PastReads(candidate, past, store, scratches.get(shape ?? "")));
    }
    const read = async (page: PastRequest[]): Promise<HistoryPage> => {
      const all = await Promise.all(readers.map((reader) => reader.of(page)));
      const requests = page.map((request, at) => ({ ...request, readings: all.map((each) => each[at] as Reading) }));
      return { requests, readers };
    };

    const subgraphs = loneEvents ? live.plan.subgraphs.map(({ name }) => name) : [];
    const stretch = { after: Math.max(survey.after, afterArrival), to: survey.to };
    // The store answers for one page while the caller works on the page before.
    let ahead: Promise<HistoryPage> | undefined;
    for await (const page of pastRequests(store, live.name, subgraphs, stretch)) {
      signal?.throwIfAborted();
      const ready = ahead;
      ahead = read(page);
      ahead.catch(() => {});
      if (ready) yield await ready;
    }
    if (ahead) yield await ahead;
  } finally {
    await Promise.all([...scratches.values()].map((scratch) => scratch.close()));
  }
}

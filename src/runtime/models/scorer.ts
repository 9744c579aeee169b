import { LRUCache } from "lru-cache";
import type { PastReader } from "../../governance/history/store.js";
import { DEFAULT_MODEL_TIMEOUT_MS, MAX_MODEL_TIMEOUT_MS, type ModelFeatureConfig } from "../../graph/models/config.js";
import type { GraphAnswer, GraphQuery } from "../../graph/store.js";
import type { Log } from "../../harness/log.js";
import type { Versioned } from "../project/project.js";
import type { Store } from "../store.js";
import { ModelThread } from "./thread.js";

const MAX_MODELS = 16;
/** So a file that was missing is found soon after it is put there. */
const RETRY_MS = 5000;
const LOG_EVERY_MS = 60_000;

/** Keeps the models that features name loaded, and turns the rows that the store read into scores. */
export class ModelScorer {
  readonly #dir: string;
  readonly #log: Log;
  readonly #threads = new LRUCache<string, ModelThread>({ max: MAX_MODELS, dispose: (thread) => void thread.close() });
  readonly #logged = new LRUCache<string, true>({ max: 100, ttl: LOG_EVERY_MS });

  constructor(dir: string, log: Log) {
    this.#dir = dir;
    this.#log = log;
  }

  /** The past has threads of its own, so that a backtest's queue makes no request late. */
  #threadOf(model: ModelFeatureConfig, isPast = false): ModelThread {
    const key = JSON.stringify([isPast, model.file, model.sha256, model.events, model.inputs.length, model.output]);
    const known = this.#threads.get(key);
    if (known && (!known.failure || Date.now() - known.failure.at < RETRY_MS)) return known;
    const thread = new ModelThread(this.#dir, model);
    this.#threads.set(key, thread);
    return thread;
  }

  #tell(failure: string | undefined): void {
    if (failure === undefined || this.#logged.has(failure)) return;
    this.#logged.set(failure, true);
    this.#log.error(`A feature is unknown, since ${failure}`);
  }

  /** Before a version meets a request, since loading takes longer than a request may wait. */
  async loadFor({ agents, canaries }: Pick<Versioned, "agents" | "canaries">): Promise<void> {
    const threads = [...agents.values(), ...[...canaries.values()].map(({ agent }) => agent)]
      .flatMap(({ plan }) => plan.subgraphs.flatMap(({ features = {} }) => Object.values(features)))
      .flatMap(({ model }) => (model ? this.#threadOf(model) : []));
    await Promise.all(threads.map(({ loaded }) => loaded));
    for (const { failure } of threads) this.#tell(failure?.reason);
  }

  /** No caller waits on a read of the past, so it is given all the time that a model may take. */
  async scored(query: GraphQuery | undefined, answer: GraphAnswer, isPast = false): Promise<GraphAnswer> {
    if (!query?.models) return answer;
    const scoring = query.models.map(async ({ model }, at) => {
      const thread = this.#threadOf(model, isPast);
      if (isPast) await thread.loaded;
      const timeoutMs = isPast ? MAX_MODEL_TIMEOUT_MS : (model.timeout_ms ?? DEFAULT_MODEL_TIMEOUT_MS);
      const result = await thread.score(answer.models?.[at]?.rows ?? new Float32Array(), timeoutMs);
      this.#tell(result.failure);
      return result;
    });
    return { ...answer, models: await Promise.all(scoring) };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#threads.values()].map((thread) => thread.close()));
  }
}

/** The same store, in whose answers each feature of kind `model` has its score. */
export function withScores(store: Store, scorer: ModelScorer): Store {
  const { loop, graph, history } = store;
  const scoring = <Reader extends PastReader>(reader: Reader): Reader => ({
    ...reader,
    async readPast(queries) {
      const answers = await reader.readPast(queries);
      // One at a time, so that none spends its time in the queue.
      for (const [at, { query }] of queries.entries())
        if (query.models) answers[at] = await scorer.scored(query, answers[at] as GraphAnswer, true);
      return answers;
    },
  });
  return {
    ...store,
    loop: {
      ...loop,
      async begin(request) {
        if (!request.query?.models) return loop.begin(request);
        // No lock is held while a model scores, so the decision takes a commit of its own.
        const begun = await loop.begin({ ...request, decide: undefined });
        if ("taken" in begun || !begun.answer) return begun;
        return { ...begun, answer: await scorer.scored(request.query, begun.answer) };
      },
    },
    graph: {
      ...graph,
      record: async (query, label) => scorer.scored(query, await graph.record(query, label)),
      readAsOf: async (query, asOf) => scorer.scored(query, await graph.readAsOf(query, asOf), true),
    },
    history: { ...scoring(history), openScratch: async () => scoring(await history.openScratch()) },
  };
}

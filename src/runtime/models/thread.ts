import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf, TroikaError } from "../../core/errors.js";
import { findPeer } from "../../core/peers.js";
import { clip } from "../../core/printable.js";
import type { ModelAnswer } from "../../graph/models/config.js";
import { MAX_MODEL_TIMEOUT_MS, type ModelFeatureConfig } from "../../graph/models/config.js";

export interface ThreadSetup {
  library: string;
  path: string;
  model: ModelFeatureConfig;
}

export interface Job {
  id: number;
  rows: Float32Array;
  until: number;
}

/** Id 0 ends the loading. A job that was skipped gets neither a score nor a fault. */
export interface Reply {
  id: number;
  score?: number;
  fault?: string;
}

const MAX_LOAD_MS = 60_000;
const MAX_FAULT_LENGTH = 300;

/** One model in a thread of its own, so that a slow one delays no request, and one that hangs can be ended. */
export class ModelThread {
  /** Resolves once it can score, or has failed. */
  readonly loaded: Promise<void>;
  failure: { reason: string; at: number } | undefined;
  readonly #file: string;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #worker: Worker | undefined;
  #watchdog: NodeJS.Timeout | undefined;
  #lastId = 0;

  constructor(dir: string, model: ModelFeatureConfig) {
    this.#file = model.file;
    this.loaded = this.#replyTo(0).then(({ fault }) => (fault === undefined ? undefined : this.close(fault)));
    try {
      const setup: ThreadSetup = { library: findPeer("onnxruntime-web", "", dir), path: join(dir, model.file), model };
      const entry = createRequire(import.meta.url).resolve("#model-thread");
      this.#worker = new Worker(entry, { workerData: setup, execArgv: [] });
      this.#worker.on("message", (reply: Reply) => this.#settle(reply));
      this.#worker.on("error", (error) => this.close(messageOf(error)));
    } catch (error) {
      void this.close(error instanceof TroikaError ? `${error.message} ${error.hint}` : messageOf(error));
    }
  }

  #replyTo(id: number): Promise<Reply> {
    const reply = new Promise<Reply>((resolve) => this.#waiting.set(id, resolve));
    if (this.#waiting.size === 1) this.#watch();
    return reply;
  }

  #watch(): void {
    clearTimeout(this.#watchdog);
    if (this.#waiting.size === 0) return;
    const ms = this.#waiting.has(0) ? MAX_LOAD_MS : MAX_MODEL_TIMEOUT_MS;
    this.#watchdog = setTimeout(() => this.close(`it gave no answer for ${ms / 1000} s`), ms);
  }

  #settle(reply: Reply): void {
    this.#waiting.get(reply.id)?.(reply);
    this.#waiting.delete(reply.id);
    this.#watch();
  }

  #words = (fault: string) => `${this.#file} cannot be used: ${clip(fault, MAX_FAULT_LENGTH).replace(/\.$/, "")}.`;

  /** It never rejects. */
  async score(rows: Float32Array, timeoutMs: number): Promise<ModelAnswer> {
    if (this.failure) return { failure: this.failure.reason };
    const id = ++this.#lastId;
    let timer: NodeJS.Timeout | undefined;
    // A busy process fires a timer before it reads a reply that came in time, so the timer waits one more turn.
    const late = new Promise<Reply>((resolve) => {
      timer = setTimeout(() => setImmediate(resolve, { id }), timeoutMs);
    });
    this.#worker?.postMessage({ id, rows, until: Date.now() + timeoutMs } satisfies Job);
    const { score, fault } = await Promise.race([this.#replyTo(id), late]);
    clearTimeout(timer);
    if (fault !== undefined) return { failure: this.#words(fault) };
    if (score === undefined) return { failure: `${this.#file} gave no score within ${timeoutMs} ms.` };
    // Seven digits are what a 32-bit float holds.
    return Number.isFinite(score)
      ? { score: Number(score.toPrecision(7)) }
      : { failure: `${this.#file} gave ${score}.` };
  }

  async close(fault = "it was closed"): Promise<void> {
    this.failure ??= { reason: this.#words(fault), at: Date.now() };
    for (const id of [...this.#waiting.keys()]) this.#settle({ id, fault });
    await this.#worker?.terminate();
  }
}

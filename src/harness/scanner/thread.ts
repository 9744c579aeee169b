import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../core/errors.js";
import type { CpuClock } from "./cpu-clock.js";
import { type Findings, type ScanModule, SLOT, STARTING, type ThreadSetup } from "./messages.js";

export const TIMEOUT_MS = 50;
const START_TIMEOUT_MS = 2000;
const TICK_MS = 4;
/** A paused virtual machine looks like time on the processor, so no one tick counts for more than this. */
const MAX_TICK_MS = 15;

/** Why a thread ended. */
export interface Stop {
  cause: "timeout" | "module_fault";
  detail: string;
  /** The call that it was in, if any. `text` is a position in the batch, or STARTING. */
  during?: { text: number; module: number };
  /** The clock could not tell this thread's time from the others'. */
  isDoubtful?: boolean;
}

/** A thread that scans one batch at a time, and is killed when a module overruns. It holds the process only while busy. */
export class ScanThread {
  readonly #progress = new Int32Array(new SharedArrayBuffer(4 * Object.keys(SLOT).length));
  readonly #worker: Worker;
  readonly #clock: CpuClock;
  #settle: ((result: Findings | Stop) => void) | undefined;
  #stop: Stop | undefined;

  constructor(modules: ScanModule[], clock: CpuClock) {
    this.#clock = clock;
    this.#worker = new Worker(createRequire(import.meta.url).resolve("#sandbox-thread"), {
      workerData: { modules, progress: this.#progress } satisfies ThreadSetup,
      execArgv: [],
      env: {},
      // Newer engines let a module allocate objects outside its memory.
      resourceLimits: { maxOldGenerationSizeMb: 256 },
    });
    this.#worker.on("message", (findings: Findings) => this.#settle?.(findings));
    this.#worker.on("error", (error) =>
      this.#end({ cause: "module_fault", detail: messageOf(error), during: this.#during() }),
    );
    this.#worker.on("exit", () => this.#end({ cause: "module_fault", detail: "its thread ended" }));
    this.#worker.unref();
  }

  /** It may be called while the thread still starts. */
  async scan(texts: string[]): Promise<Findings | Stop> {
    if (this.#stop) return this.#stop;
    const watchdog = setInterval(this.#watch(), TICK_MS);
    try {
      return await new Promise((settle) => {
        this.#settle = settle;
        this.#worker.postMessage(texts);
      });
    } finally {
      clearInterval(watchdog);
    }
  }

  async close(): Promise<void> {
    await this.#worker.terminate();
  }

  /** Samples the thread's progress, so that an ordinary scan pays for no clock. */
  #watch(): () => void {
    let last: { call: number; wallMs: number; cpuMs: number } | undefined;
    let spentMs = 0;
    return () => {
      const call = this.#read("call");
      if (call === 0) return;
      const { ms: cpuMs, isExact } = this.#clock(this.#read("threadId"));
      const wallMs = performance.now();
      const during = this.#during();
      if (!during || this.#read("call") !== call) return;
      if (last?.call !== call) spentMs = 0;
      else spentMs += Math.min(cpuMs - last.cpuMs, isExact ? MAX_TICK_MS : Math.min(wallMs - last.wallMs, MAX_TICK_MS));
      last = { call, wallMs, cpuMs };
      const limitMs = during.text === STARTING ? START_TIMEOUT_MS : TIMEOUT_MS;
      if (spentMs < limitMs) return;
      this.#end({ cause: "timeout", detail: `it ran for over ${limitMs} ms`, during, isDoubtful: !isExact });
      void this.close();
    };
  }

  #read(slot: keyof typeof SLOT): number {
    return Atomics.load(this.#progress, SLOT[slot]);
  }

  #during(): Stop["during"] {
    return this.#read("call") === 0 ? undefined : { text: this.#read("text"), module: this.#read("module") };
  }

  #end(stop: Stop): void {
    this.#stop ??= stop;
    this.#settle?.(this.#stop);
  }
}

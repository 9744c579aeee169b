import { TroikaError } from "../../core/errors.js";
import { type CpuClock, cpuTimeOf } from "./cpu-clock.js";
import { type Finding, type ScanModule, STARTING } from "./messages.js";
import { ScanThread, type Stop } from "./thread.js";

/** One batch holds up the other lanes only so long. */
const MAX_BATCH = { texts: 512, length: 2 ** 20 };

/** What the modules found, or the one that could not finish. */
type Verdict = Finding[] | (Pick<Stop, "cause" | "detail"> & { module: number });

interface Job {
  text: string;
  isRetried?: true;
  resolve(verdict: Verdict): void;
  reject(error: Error): void;
}

/**
 * One scanning thread and a warm spare. Texts of one lane pass in the order in which they came, and lanes take turns,
 * so a lane whose texts make a module spin holds up the others for one timeout at a time.
 *
 * Not Piscina, which sends a message for each task: with 100 at once, an empty task costs it 32 µs of CPU, and a whole
 * scan costs 4 µs in these batches. A timeout must also count the thread's own CPU time, and know the text at fault.
 */
export class Pool {
  readonly #start: () => ScanThread;
  readonly #lanes = new Map<string, Job[]>();
  #active: ScanThread;
  #spare: ScanThread | undefined;
  #isDraining = false;
  #isClosed = false;

  constructor(modules: ScanModule[], clock: CpuClock = cpuTimeOf) {
    this.#start = () => new ScanThread(modules, clock);
    this.#active = this.#start();
  }

  /** Waits for the modules to start, and says why one did not. Call it before the first scan. */
  async started(): Promise<Stop | undefined> {
    const result = await this.#active.scan([]);
    return result instanceof Map ? undefined : result;
  }

  scan(lane: string, text: string): Promise<Verdict> {
    return new Promise((resolve, reject) => {
      const jobs = this.#lanes.get(lane) ?? [];
      jobs.push({ text, resolve, reject });
      this.#lanes.set(lane, jobs);
      if (!this.#isDraining) setImmediate(() => this.#drain());
      this.#isDraining = true;
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#active.close(), this.#spare?.close()]);
  }

  async #drain(): Promise<void> {
    // A map's iterator also reaches the entries that are added meanwhile.
    for (const [lane, jobs] of this.#lanes) {
      const batch = takeBatch(jobs);
      try {
        jobs.unshift(...(await this.#run(batch)));
      } catch (cause) {
        const message = this.#isClosed ? "The server is stopping." : "The scanner could not start a thread.";
        const error = new TroikaError("SERVICE_UNAVAILABLE", { message, hint: "Try again shortly.", cause });
        for (const job of batch) job.reject(error);
      }
      this.#lanes.delete(lane);
      if (jobs.length > 0) this.#lanes.set(lane, jobs);
    }
    this.#isDraining = false;
  }

  /** Gives the jobs that must go again, because their thread was stopped. */
  async #run(batch: Job[]): Promise<Job[]> {
    // A command that scans nothing never pays for a spare.
    if (!this.#isClosed) this.#spare ??= this.#start();
    const result = await this.#active.scan(batch.map(({ text }) => text));
    if (result instanceof Map) {
      for (const [index, job] of batch.entries()) job.resolve(result.get(index) ?? []);
      return [];
    }
    const { cause, detail, during, isDoubtful } = result;
    if (this.#isClosed) throw new Error(detail);
    this.#active = this.#spare ?? this.#start();
    this.#spare = undefined;
    this.#spare = this.#start();
    const culprit = during && during.text !== STARTING ? batch[during.text] : undefined;
    if (!during || !culprit) throw new Error(detail);
    if (isDoubtful && !culprit.isRetried) {
      culprit.isRetried = true;
      return batch;
    }
    culprit.resolve({ cause, detail, module: during.module });
    return batch.filter((job) => job !== culprit);
  }
}

function takeBatch(jobs: Job[]): Job[] {
  let count = 0;
  let length = 0;
  while (count < Math.min(jobs.length, MAX_BATCH.texts) && length < MAX_BATCH.length)
    length += jobs[count++]?.text.length ?? 0;
  return jobs.splice(0, count);
}

import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import { MAX_TIMER_MS } from "../../../src/loop/timeout.js";
import type { Dice } from "./dice.js";

export interface TimedInput {
  at: number;
  /** Absent for what happens outside Troika. */
  owner?: Owner;
  work: (() => unknown) | undefined;
  isTimer?: boolean;
}

export interface Owner {
  isDead: boolean;
  /** While it is frozen: what has come due meanwhile. */
  held: TimedInput[] | undefined;
}

/**
 * Simulated time. Fake timers would not do, since one process must stand still while the others go on. One thing
 * happens at a time and all its promises settle before the next, so a timer belongs to the process that is running.
 */
export class Clock {
  /** The true time, which never steps. */
  now = Date.UTC(2026, 0, 1, 12);
  /** How far the servers' wall clock is ahead of it. */
  wallAheadMs = 0;
  #running: Owner | undefined;
  /** The next one is last. */
  readonly #queue: TimedInput[] = [];

  after(ms: number, work: () => unknown, owner?: Owner): TimedInput {
    const happening = { at: this.now + ms, owner, work };
    this.#queue.splice(this.#queue.findLastIndex(({ at }) => at > happening.at) + 1, 0, happening);
    return happening;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** A process that wakes may see its timers or its I/O first. */
  thaw(owner: Owner, timersFirst: boolean): void {
    const held = owner.held ?? [];
    owner.held = undefined;
    if (timersFirst) held.sort((a, b) => Number(b.isTimer ?? 0) - Number(a.isTimer ?? 0));
    this.#queue.push(...held.reverse().map((happening) => Object.assign(happening, { at: this.now })));
  }

  /** Lets time pass until `story` has ended. The process's own clock, timers and ids are replaced for so long. */
  async run<T>(dice: Dice, story: () => Promise<T>): Promise<T> {
    const restore = this.#install(dice);
    let hasEnded = false;
    const told = story();
    const end = () => {
      hasEnded = true;
    };
    told.then(end, end);
    try {
      for (;;) {
        // A tick that a promise asks for comes after all other promises, and before any real I/O.
        await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
        const next = hasEnded ? undefined : this.#queue.pop();
        if (!next) break;
        this.now = next.at;
        this.#running = next.owner;
        if (next.owner?.held) next.owner.held.push(next);
        else if (!next.owner?.isDead) next.work?.();
      }
    } finally {
      restore();
    }
    if (!hasEnded) throw new Error("The simulation waits for something that will never happen.");
    return told;
  }

  #install(dice: Dice): () => void {
    const start = (work: () => void, ms = 1) => {
      // As in Node, a delay that is out of range is one millisecond.
      const timer = this.after(ms >= 1 && ms <= MAX_TIMER_MS ? Math.ceil(ms) : 1, work, this.#running);
      return Object.assign(timer, { isTimer: true, unref: () => timer });
    };
    const clear = (timer?: TimedInput) => timer && Object.assign(timer, { work: undefined });
    const sleep = (ms: number, _value?: unknown, { signal }: { signal?: AbortSignal } = {}) =>
      new Promise<void>((resolve, reject) => {
        signal?.throwIfAborted();
        const abort = () => reject(signal?.reason);
        signal?.addEventListener("abort", abort);
        start(() => resolve(signal?.removeEventListener("abort", abort)), ms);
      });
    const uuid = () =>
      dice
        .bytes(15)
        .toString("hex")
        .replace(/(.{8})(.{4})(.{3})(.{3})/, "$1-$2-4$3-8$4-");
    const replacements: [object, string, unknown][] = [
      [globalThis, "setTimeout", start],
      [globalThis, "clearTimeout", clear],
      [timers, "setTimeout", sleep],
      [Date, "now", () => this.now + this.wallAheadMs],
      [performance, "now", () => this.now],
      [crypto, "randomUUID", uuid],
    ];
    const originals = replacements.map(([home, name]): [object, string, unknown] => [
      home,
      name,
      Reflect.get(home, name),
    ]);
    const put = (values: typeof replacements) => {
      for (const [home, name, value] of values) Reflect.set(home, name, value);
      syncBuiltinESMExports();
    };
    put(replacements);
    return () => put(originals);
  }
}

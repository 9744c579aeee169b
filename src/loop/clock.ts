// The wall clock can step either way. These keep a step from ending a wait early, or anything from expiring by it.
import { setTimeout as sleep } from "node:timers/promises";

/** Epoch milliseconds that follow the wall clock's reading at the start, and none of its later steps. */
export interface SteadyClock {
  now(): number;
  sleepUntil(at: number, signal: AbortSignal): Promise<void>;
}

export function steadyClock(): SteadyClock {
  const offset = Date.now() - performance.now();
  const now = () => Math.round(offset + performance.now());
  return {
    now,
    async sleepUntil(at, signal) {
      if (at > now()) await sleep(at - now(), undefined, { signal });
    },
  };
}

/** A smaller difference may be a slow clock being slewed. */
const STEP_MS = 1000;

/** Gives a function for how long ago this process first saw the wall clock's latest step. */
export function stepWatch(): () => number {
  let offset = Date.now() - performance.now();
  let seenAt = Number.NEGATIVE_INFINITY;
  return () => {
    const latest = Date.now() - performance.now();
    if (Math.abs(latest - offset) > STEP_MS) seenAt = performance.now();
    offset = latest;
    return performance.now() - seenAt;
  };
}

/** The time as far as servers have seen it pass, and for how long they have seen the wall clock disagree. */
export interface TrustedTime {
  at: number;
  doubted_ms: number;
}

/** A wall clock that is this near to the trusted time is believed at once. */
export const CLOCK_TOLERANCE_MS = 300_000;
/** One that is further off, as after a stop of some days, is believed once it has stayed so for this long. */
const CLOCK_CONFIRMATION_MS = 3_600_000;

/** The latest time that has surely come. Nothing expires or is erased by any later one. */
export const safeTime = (trusted: Pick<TrustedTime, "at"> | undefined): number =>
  Math.min(Date.now(), (trusted?.at ?? Number.POSITIVE_INFINITY) + CLOCK_TOLERANCE_MS);

/** The trusted time, so long after it was `last`. Only a forced one can be earlier than the store's. */
export function timeAfter(last: TrustedTime | undefined, elapsedMs: number): TrustedTime & { isForced?: boolean } {
  const wall = Date.now();
  const at = last ? last.at + elapsedMs : wall;
  if (!last || Math.abs(wall - at) <= CLOCK_TOLERANCE_MS) return { at: wall, doubted_ms: 0 };
  const doubted_ms = last.doubted_ms + elapsedMs;
  return doubted_ms < CLOCK_CONFIRMATION_MS ? { at, doubted_ms } : { at: wall, doubted_ms: 0, isForced: true };
}

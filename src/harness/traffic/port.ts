export interface Bucket {
  /** Unique within its source. */
  name: string;
  /** Tokens a second. */
  rate: number;
  burst: number;
}

/** The mean must be slow in each slice of the window, so that one spike cannot carry a whole window. */
export const WINDOW_SLICES = 10;

export interface BreakerPolicy {
  agent: string;
  thresholdMs: number;
  windowMs: number;
  minRuns: number;
  cooldownMs: number;
  /** A probe that has not reported by then is given up, and another is let through. */
  probeTimeoutMs: number;
}

export type BreakerEntry =
  { state: "closed" } | { state: "probe"; probe: number } | { state: "open"; retryAfterMs: number };

interface RunReport {
  /** Absent when the run says nothing of the agent's health. */
  durationMs?: number;
  probe?: number;
}

/** The state of rate limits and breakers, which replicas share. Each method is atomic. */
export interface Traffic {
  /** Takes a token from every bucket and gives 0, or takes none and gives the milliseconds until it could. */
  take(source: string, buckets: readonly Bucket[]): Promise<number>;
  /** Once the cooldown is over, one caller at a time is the probe. */
  enter(policy: BreakerPolicy): Promise<BreakerEntry>;
  /** Gives the change that this report caused, if any. */
  report(policy: BreakerPolicy, run: RunReport): Promise<"opened" | "closed" | undefined>;
}

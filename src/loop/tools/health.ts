import { z } from "zod";
import type { ToolOutcome } from "./transport.js";

const SLICES = 10;

export const toolHealthConfig = z.strictObject({
  enabled: z.boolean().default(true).describe("Whether a tool that keeps failing is taken out of use."),
  max_failure_rate: z.number().gt(0).lt(1).default(0.15).describe("The share of calls that may fail."),
  window_ms: z.int().min(100).default(60_000).describe("The time over which that share is taken."),
  min_calls: z.int().positive().default(20).describe("The fewest calls in that time that can take it out of use."),
  cooldown_ms: z.int().positive().default(5000).describe("The time before each probe."),
});

type Policy = z.output<typeof toolHealthConfig>;

interface CallStats {
  slices: { from: number; calls: number; failures: number }[];
  /** While it is out of use: the rate that put it there, and when the next probe may go. */
  out?: { failureRate: number; until: number };
}

/** A refusal by the service, such as a 404, shows that it works. Else a customer could take a tool out of use. */
export const isServiceFailure = (outcome: ToolOutcome): boolean =>
  !outcome.ok && outcome.code !== "ABORTED" && (outcome.ambiguous || outcome.transient);

/** Each tool's recent failures as this process saw them. */
export class ToolHealth {
  readonly #statsByTool = new Map<string, CallStats>();
  readonly #policy: () => Policy;
  readonly #now: () => number;

  constructor(policy: () => Policy, now = () => performance.now()) {
    this.#policy = policy;
    this.#now = now;
  }

  enter(tool: string): "in_use" | "probe" | "out_of_use" {
    const { enabled, cooldown_ms } = this.#policy();
    const out = this.#statsByTool.get(tool)?.out;
    if (!out || !enabled) return "in_use";
    if (this.#now() < out.until) return "out_of_use";
    out.until = this.#now() + cooldown_ms;
    return "probe";
  }

  /** Gives the change that this call caused, if any. */
  report(tool: string, call: { hasFailed: boolean; isProbe: boolean }): "out_of_use" | "in_use" | undefined {
    const { enabled, max_failure_rate, window_ms, min_calls, cooldown_ms } = this.#policy();
    const now = this.#now();
    const stats = this.#statsByTool.get(tool) ?? { slices: [] };
    this.#statsByTool.set(tool, stats);
    if (!enabled) stats.out = undefined;
    if (stats.out) {
      if (!call.isProbe || call.hasFailed) return undefined;
      this.#statsByTool.set(tool, { slices: [] });
      return "in_use";
    }
    let slice = stats.slices.at(-1);
    if (!slice || now - slice.from >= window_ms / SLICES) {
      slice = { from: now, calls: 0, failures: 0 };
      stats.slices = [...stats.slices.slice(-SLICES), slice];
    }
    slice.calls++;
    if (!call.hasFailed) return undefined;
    slice.failures++;
    const { calls, failureRate } = this.#recent(stats);
    if (!enabled || calls < min_calls || failureRate <= max_failure_rate) return undefined;
    stats.out = { failureRate, until: now + cooldown_ms };
    return "out_of_use";
  }

  /** A rate over too few calls to judge by is given as 0. */
  view(): { tool: string; failureRate: number; isOutOfUse: boolean }[] {
    return [...this.#statsByTool].map(([tool, stats]) => {
      const { calls, failureRate } = this.#recent(stats);
      const judged = calls < this.#policy().min_calls ? 0 : failureRate;
      return { tool, failureRate: stats.out?.failureRate ?? judged, isOutOfUse: stats.out !== undefined };
    });
  }

  #recent({ slices }: CallStats) {
    const since = this.#now() - this.#policy().window_ms;
    const recent = slices.filter(({ from }) => from > since);
    const calls = recent.reduce((sum, slice) => sum + slice.calls, 0);
    return { calls, failureRate: calls && recent.reduce((sum, slice) => sum + slice.failures, 0) / calls };
  }
}

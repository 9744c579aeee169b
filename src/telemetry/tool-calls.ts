import type { Log } from "../harness/log.js";
import type { WatchCall } from "../loop/driver/services.js";
import { notMade } from "../loop/jobs/attempt.js";
import { isServiceFailure, type ToolHealth } from "../loop/tools/health.js";
import type { Metrics } from "./metrics.js";

const OUT_OF_USE = "This tool has been failing and is out of use for now, so it was not called.";

/** Measures each attempt, and holds back those at a tool whose failure rate has taken it out of use. */
export function watchTools(health: ToolHealth, metrics: Metrics, log: Log): WatchCall {
  return async ({ name: tool }, origin, make) => {
    // A write's retry may settle what its first attempt left open.
    const standing = origin.isWriteRetry ? "in_use" : health.enter(tool);
    if (standing === "out_of_use") {
      metrics.toolCalls.inc({ tool, result: standing });
      return { outcome: notMade(OUT_OF_USE), durationMs: 0 };
    }
    const tried = await make();
    const { outcome } = tried;
    if (!outcome.ok && outcome.code === "ABORTED") return tried;
    const hasFailed = isServiceFailure(outcome);
    metrics.toolDuration.observe({ tool }, tried.durationMs);
    metrics.toolCalls.inc({ tool, result: outcome.ok ? "success" : hasFailed ? "failure" : "refusal" });
    const change = health.report(tool, { hasFailed, isProbe: standing === "probe" });
    if (change) log.warn({ tool }, change === "in_use" ? "The tool is in use again." : "The tool is out of use.");
    return tried;
  };
}

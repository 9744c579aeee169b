import type { Json, JsonObject } from "../../core/json.js";
import type { Agent } from "../plan/agent.js";
import { boundResult } from "../tools/result.js";
import { attempt, type CallOrigin } from "./attempt.js";
import type { Services } from "./services.js";

/** Asks a write's `reconcile` tool whether it happened. Only a clear true or false is a verdict. */
export async function reconcile(
  services: Services,
  agent: Agent,
  write: { tool: string; args: JsonObject },
  origin: CallOrigin,
  signal?: AbortSignal,
): Promise<{ applied?: boolean; data: Json }> {
  const declared = agent.tools.get(write.tool)?.reconcile;
  const about = { args: write.args, idempotency_key: origin.key };
  const call = declared?.callFor(about) ?? "the tool has no reconcile";
  const tool = typeof call === "string" ? undefined : agent.tools.get(call.tool);
  if (typeof call === "string" || !tool) return { data: `It could not be asked: ${call}.` };
  const { outcome } = await attempt(services, tool.plan, call.args, origin, signal);
  if (!outcome.ok) return { data: outcome.message };
  const applied = declared?.applied?.evaluate({ ...about, result: outcome.data });
  return {
    ...(typeof applied === "boolean" && { applied }),
    data: boundResult(outcome.data, tool.plan.max_result_bytes),
  };
}

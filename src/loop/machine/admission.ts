import { messageOf } from "../../core/errors.js";
import { isObject, type Json, type JsonObject } from "../../core/json.js";
import { nearestHint } from "../../core/nearest.js";
import { parseJson } from "../../core/parse-json.js";
import type { Evidence, Verdict } from "../../graph/graph.js";
import { MAX_MEMORIES, MEMORY_CONSENT } from "../plan/builtins.js";
import type { Tool } from "../plan/tool.js";
import type { Moment } from "./outcome.js";
import { listErrors } from "./output.js";
import { awaitsApproval, type Call, sceneOf } from "./state.js";

const MAX_CALLS_A_STEP = 100;
/** It comes as an error, which a model would otherwise report as a failure, or try to get round. */
const ALREADY_DONE =
  "This very call already succeeded for this request, so it was not made a second time. The first one stands. Do " +
  "not reword it: if the customer wants it once more, they must say so in a new message.";

export interface Refusal {
  kind: "refuse";
  code: string;
  reason: string;
  evidence?: Evidence[];
}

export type Allowed = Extract<Verdict, { kind: "allow" }> & { tool: Tool; args: JsonObject };

export const refuse = (code: string, reason: string): Refusal => ({ kind: "refuse", code, reason });

/** For a call that the Graph does not judge. */
const unguarded = (tool: Tool, args: JsonObject): Allowed => ({
  kind: "allow",
  tool,
  args,
  grounded: [],
  variables: () => ({ args }),
  evidence: [],
});

/** Whether a call may start, as far as that is known without reading anything more. */
export function admitCall(
  moment: Moment,
  call: Call,
  index: number,
): Refusal | Allowed | Extract<Verdict, { kind: "fetch" | "lookup" }> {
  const { session, run, agent } = moment;
  const tool = agent.tools.get(call.tool);
  if (!tool || !(tool.plan.offered || run.started.rollback)) {
    const hint = nearestHint(
      call.tool.slice(0, 64),
      agent.plan.tools.flatMap((t) => (t.offered ? t.name : [])),
    );
    return refuse("UNKNOWN_TOOL", `There is no such tool. ${hint}`);
  }
  const args = argumentsOf(call, tool, run.reply?.cut_off === true && index === run.calls.length - 1);
  if (typeof args === "string") return refuse("BAD_ARGUMENTS", args);
  if (tool.plan.auth_required && !run.started.user) {
    return refuse("AUTH_REQUIRED", "This needs a signed-in user, and the request has no valid user token.");
  }
  // An operator ordered these calls, and their arguments come from the journal.
  if (run.started.rollback) return unguarded(tool, args);

  const refusal = limitRefusal(moment, call, index) ?? (tool.plan.kind === "write" && repeatRefusal(moment, call));
  if (refusal) return refusal;
  if (tool.plan.builtin) {
    const refused = tool.plan.name === "remember" && memoryRefusal(moment, args);
    return refused || unguarded(tool, args);
  }
  const verdict = agent.graph.check({ tool: call.tool, args }, sceneOf(session, run), call.reads);
  if (verdict.kind === "deny") return { ...verdict, kind: "refuse" };
  return verdict.kind === "allow" ? { ...verdict, tool, args } : verdict;
}

/** Arguments are never repaired: a guess at a cut-off amount would be paid. */
function argumentsOf(call: Call, tool: Tool, wasCutOff: boolean): JsonObject | string {
  const isBlank = call.arguments.trim() === "";
  if (isBlank && wasCutOff) return "The reply was cut off before the arguments.";
  let args: Json;
  try {
    args = isBlank ? {} : parseJson(call.arguments, "refuse");
  } catch (error) {
    return `The arguments cannot be read, so the call was not made. ${messageOf(error)}`;
  }
  if (!isObject(args)) return "The arguments must be a JSON object.";
  const errors = tool.validate(args);
  return errors.length === 0 ? args : `The arguments do not fit the tool's schema: ${listErrors(errors)}.`;
}

function limitRefusal({ run, agent }: Moment, call: Call, index: number): Refusal | undefined {
  if (index >= MAX_CALLS_A_STEP) return refuse("TOO_MANY_CALLS", `A step has at most ${MAX_CALLS_A_STEP} calls.`);
  const isLooping = (run.asked[call.signature] ?? 0) > agent.plan.max_repeats;
  return isLooping ? refuse("REPEATED_CALL", "This very call was asked for too many times in a row.") : undefined;
}

function repeatRefusal({ session, run }: Moment, call: Call): Refusal | undefined {
  if (run.written.includes(call.signature)) {
    return refuse("ALREADY_DONE", ALREADY_DONE);
  }
  const isTwin = (other: Call) => other !== call && other.signature === call.signature;
  const isWaiting = Object.values(session.runs).some(({ id, calls }) =>
    calls.some((other) => isTwin(other) && (id === run.id ? awaitsApproval(other) : !other.args && !other.refusal)),
  );
  return isWaiting && !call.approval
    ? refuse("ALREADY_PENDING", "This very call already waits for approval.")
    : undefined;
}

function memoryRefusal({ session, run }: Moment, { key, value }: JsonObject): Refusal | undefined {
  const { user } = run.started;
  if (!user) return refuse("AUTH_REQUIRED", "Only a signed-in user has a memory.");
  if (value === undefined) return undefined;
  if (!user.consent.includes(MEMORY_CONSENT)) return refuse("NO_CONSENT", "The user has not agreed to be remembered.");
  const keys = Object.keys(session.context.memory.long_term);
  const isFull = keys.length >= MAX_MEMORIES && !keys.includes(String(key));
  return isFull ? refuse("MEMORY_FULL", `At most ${MAX_MEMORIES} things are remembered. Forget one first.`) : undefined;
}

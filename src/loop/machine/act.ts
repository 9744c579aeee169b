import assert from "node:assert";
import { derivedUuid, hashOf } from "../../core/hash.js";
import type { JsonObject } from "../../core/json.js";
import type { Conclusion } from "../journal/events.js";
import type { Tool } from "../plan/tool.js";
import { type Allowed, admitCall, type Refusal, refuse } from "./admission.js";
import { isInFlight } from "./calls.js";
import { type Effect, type Job, record } from "./effects.js";
import { observedContext } from "./history.js";
import { type Moment, pause } from "./outcome.js";
import { reservationFor } from "./reservation.js";
import { awaitsApproval, type Call, callKey, type Run } from "./state.js";
import { lastResendAt, overAt } from "./write-window.js";

type Queries = Extract<Conclusion, { type: "queries_started" }>["calls"];

/**
 * What the step's calls need now: queries side by side, writes one at a time and in order. A query that gives facts
 * keeps its place among the writes, or a guard could judge on a state that the step itself shows to be past.
 */
export function act(moment: Moment): Effect[] {
  const { session, run, agent } = moment;
  const jobs: Job[] = [];
  for (const [index, call] of run.calls.entries()) {
    const needed = call.args && carryOn(moment, call, index, call.args);
    if (needed?.kind === "record") return [needed];
    if (needed) jobs.push(needed);
  }

  const queries: Queries = [];
  let isWriteHeld = false;
  let isWriteDue = false;
  const isBusy = (index: number, isWrite: boolean) =>
    jobs.some((job) => "call" in job && job.call < index && (!isWrite || isWriteTool(moment, job.call)));
  const awaitsFacts = (index: number) =>
    [...jobs, ...queries].some((each) => "call" in each && each.call < index && givesFacts(moment, each.call));
  for (const [index, call] of run.stop ? [] : run.calls.entries()) {
    if (call.args || call.refusal) continue;
    if (jobs.length + queries.length >= agent.plan.max_parallel_calls) break;
    const isWrite = isWriteTool(moment, index);
    if (awaitsApproval(call)) {
      isWriteHeld ||= isWrite;
      continue;
    }
    if (isWrite && (isBusy(index, true) || awaitsFacts(index))) {
      isWriteHeld = isWriteDue = true;
      continue;
    }
    if (givesFacts(moment, index) && (isWriteDue || isBusy(index, true))) continue;
    const step = begin(moment, call, index);
    if (step.kind === "refuse" && step.evidence && (isBusy(index, false) || queries.length > 0 || isWriteHeld)) {
      // An earlier call may yet bring the facts that allow this one.
      isWriteHeld ||= isWrite;
    } else if (step.kind === "refuse") {
      const { code, reason, evidence } = step;
      return record({ type: "call_refused", call: index, code, reason, evidence });
    } else if (step.kind === "record") return [step];
    else if (step.kind === "allow") {
      queries.push({ call: index, args: step.args, ...(step.evidence.length > 0 && { evidence: step.evidence }) });
    } else if (step.kind !== "start_write" || !isWriteHeld) jobs.push(step);
  }

  if (queries.length > 0) return record({ type: "queries_started", calls: queries });
  if (jobs.length > 0) return jobs;
  if (!run.stop && run.calls.some(awaitsApproval)) return pause(moment);
  const context = observedContext(session.context, run);
  return record({ type: "step_observed", version: context.version, context_hash: hashOf(context) });
}

const isWriteTool = ({ run, agent }: Moment, index: number): boolean =>
  agent.tools.get(run.calls[index]?.tool ?? "")?.plan.kind === "write";

const givesFacts = ({ run, agent }: Moment, index: number): boolean => {
  const plan = agent.tools.get(run.calls[index]?.tool ?? "")?.plan;
  return plan?.kind === "query" && Boolean(plan.facts?.length);
};

const hasTimeFor = (run: Run, tool: Tool): boolean => run.now + tool.plan.timeout_ms <= run.deadline_at;

/** The next thing for a call that has not started. An allowed query comes back as it is, to start with the others. */
function begin(moment: Moment, call: Call, index: number): Effect | Refusal | Allowed {
  const { run } = moment;
  const verdict = admitCall(moment, call, index);
  if (verdict.kind === "refuse") return verdict;
  if (verdict.kind === "lookup") return { kind: "read_lists", call: index, lookups: verdict.lookups };
  if (verdict.kind === "fetch") {
    const [first] = verdict.calls;
    assert(first, "the graph asked to fetch nothing");
    return { kind: "fetch_facts", call: index, tool: first.tool, args: first.args };
  }

  const { tool, args, evidence } = verdict;
  // An unknown condition asks a person, too.
  const needsApproval = tool.approval !== undefined && tool.approval.evaluate(verdict.variables()) !== false;
  if (needsApproval && !call.approval && !run.started.rollback) {
    const id = derivedUuid(callKey(run, index), hashOf(args));
    const expires_at = new Date(run.now + tool.plan.approval_ttl_ms).toISOString();
    const event = { type: "approval_requested", call: index, id, tool: call.tool, args, expires_at, evidence } as const;
    return { kind: "record", event };
  }
  if (tool.plan.kind !== "write") return verdict;

  if (!hasTimeFor(run, tool))
    return refuse("NO_TIME", "Too little time is left for this to finish, so it was not begun.");
  const reservation = reservationFor(moment, call, index, verdict);
  if ("kind" in reservation) return reservation;
  return { kind: "start_write", call: index, attempt: 1, tool: call.tool, args, reservation, evidence };
}

/** The next thing for a call that has started, or nothing once it is settled. */
function carryOn({ run, agent }: Moment, call: Call, index: number, args: JsonObject): Effect | undefined {
  const tool = agent.tools.get(call.tool);
  assert(tool, `the plan has no tool ${call.tool}`);
  const { attempts, write } = call;
  const last = attempts.at(-1);
  const key = callKey(run, index);
  const which = { call: index, attempt: attempts.length + 1, tool: call.tool, args };
  const mayRetry = last?.ok === false && last.transient && attempts.length <= tool.plan.max_retries;
  if (!write) return !run.stop && (!last || mayRetry) ? { kind: "call_query", ...which, key } : undefined;
  if (write.end) return undefined;

  const unknown: Effect = {
    kind: "record",
    event: { type: "write_unknown", call: index, id: key, tool: call.tool, args },
  };
  if (isInFlight(call)) return run.stop ? unknown : { kind: "send_write", ...which, key, startedAt: write.started_at };
  const isKeyHonoured = tool.plan.idempotent && run.now <= lastResendAt(write.started_at);
  if (mayRetry && isKeyHonoured && !write.halted && !run.stop && hasTimeFor(run, tool)) {
    // The first attempt's reservation still stands.
    return {
      kind: "start_write",
      ...which,
      reservation: { key, tool: call.tool, targets: [], caps: [] },
      evidence: [],
    };
  }
  // A clear refusal of the retry does not prove that the first attempt failed.
  const mayHaveHappened = attempts.some((attempt) => !attempt.ok && attempt.ambiguous);
  if (!mayHaveHappened || write.reconciled?.applied === false) {
    return { kind: "record", event: { type: "write_failed", call: index, key } };
  }
  const notBefore = overAt(write.started_at, tool.plan);
  if (!tool.reconcile || write.reconciled || run.stop || notBefore >= run.deadline_at) return unknown;
  return { kind: "reconcile", call: index, key, tool: call.tool, args, notBefore };
}

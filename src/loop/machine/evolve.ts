import assert from "node:assert";
import { copyOf, dictionary } from "../../core/collections.js";
import { derivedUuid } from "../../core/hash.js";
import { type Claim, mergeClaims } from "../../graph/facts.js";
import type { ToolCall } from "../../graph/graph.js";
import { extendTrail } from "../../graph/patterns/trail.js";
import type { Conclusion, Entry, Observation, RunStarted, Usage } from "../journal/events.js";
import {
  afterCrash,
  checkAfresh,
  evolveCall,
  isAboutStranger,
  newCall,
  signatureOf,
  strangersIn,
  WITHHELD,
} from "./calls.js";
import { closedContext, observedContext, showStep, textOf, withEntities, withEntries } from "./history.js";
import { forModel } from "./redaction.js";
import { resultOf } from "./results.js";
import { callKey, type Run, type Session, userOf } from "./state.js";
import { summarised } from "./summary.js";

/** A run that keeps taking its process down is ended, not resumed for ever. */
const MAX_RECOVERIES = 5;

const INTERRUPTIONS = {
  deadline: "The deadline passed.",
  cancel: "The request was cancelled.",
  shutdown: "The server is shutting down.",
  internal_error: "Troika met a fault of its own.",
};

type RunEvent = Exclude<Observation | Conclusion, RunStarted>;

/** The session after an entry. It needs no plan, so a session loads whatever has become of the project. */
export function evolve(session: Session, { run_id, at, event }: Entry): Session {
  const { context } = session;
  switch (event.type) {
    case "operator_acted":
      return session;
    case "handed_over":
      return handedOver(session, at);
    case "handed_back":
      return { ...session, hand_over: undefined };
    case "operator_replied":
      return { ...session, context: withEntries(context, { role: "assistant", text: event.text, by: event.by }) };
    case "write_resolved":
      return writeResolved(session, event);
    case "run_started":
      assert(run_id !== null, "run_started names no run");
      return start(session, run_id, at, event);
    default: {
      const run = session.runs[run_id ?? ""];
      assert(run, `${event.type} came for run ${run_id}, which is not open`);
      return evolveRun(session, { ...run, now: at }, event);
    }
  }
}

const handedOver = (session: Session, at: number): Session => ({
  ...session,
  hand_over: session.hand_over ?? derivedUuid(session.context.session_id, at, session.context.history.length),
});

/** An open run may have asked for the write again while it was unknown. Only the hold, now gone, kept that back. */
function writeResolved(session: Session, { tool, args, applied }: ToolCall & { applied: boolean }): Session {
  const text = `The ${tool} call whose outcome was unknown did ${applied ? "" : "not "}take effect.`;
  const done = applied ? [signatureOf({ tool, arguments: JSON.stringify(args) })] : [];
  const runs = Object.values(session.runs).map((run) => [run.id, { ...run, written: [...run.written, ...done] }]);
  return { ...session, runs: Object.fromEntries(runs), context: withEntries(session.context, { role: "note", text }) };
}

function learn(session: Session, claims: Claim[] | undefined, id: string, at: number): Session {
  if (!claims?.length) return session;
  const facts = mergeClaims(session.facts, claims, { id, at });
  return { ...session, facts, context: withEntities(session.context, claims) };
}

function runsWith(session: Session, run: Run): Session["runs"] {
  const runs = copyOf(session.runs);
  runs[run.id] = run;
  return runs;
}

function start(session: Session, id: string, at: number, started: RunStarted): Session {
  const calls = (started.rollback?.calls ?? []).map(({ tool, args, undoes }) =>
    newCall({ id: undoes, tool, arguments: JSON.stringify(args) }),
  );
  const { trail = session.trail, matches } = started.rollback ? {} : extendTrail(session.trail, started.marks);
  const run: Run = {
    id,
    started,
    patterns: matches,
    state: started.rollback ? "ACT" : started.event_key === undefined ? "THINK" : "INIT",
    now: at,
    deadline_at: started.deadline_at,
    steps: 0,
    calls,
    asked: {},
    written: [],
    unknown_writes: [],
    evidence: [],
    recoveries: 0,
  };
  const memory = { short_term: {}, long_term: started.memory ?? {} };
  const fresh = { ...session.context, step_count: 0, max_steps: started.max_steps, memory };
  const context = started.converses ? withEntries(fresh, { role: "user", text: textOf(started.input) }) : fresh;
  return learn({ ...session, context, trail, runs: runsWith(session, run) }, started.claims, id, at);
}

function spent(run: Run, usage: Usage | undefined): Usage | undefined {
  if (!usage) return run.usage;
  const { input_tokens = 0, output_tokens = 0, cost_usd = 0 } = run.usage ?? {};
  return {
    input_tokens: input_tokens + usage.input_tokens,
    output_tokens: output_tokens + usage.output_tokens,
    cost_usd: cost_usd + usage.cost_usd,
  };
}

function evolveRun(session: Session, run: Run, event: RunEvent): Session {
  const { context } = session;
  const next = (change: Partial<Run>, base = session): Session => ({
    ...base,
    runs: runsWith(base, { ...run, ...change }),
  });

  switch (event.type) {
    case "graph_read":
      return next({ state: "THINK", reads: event.reads });
    case "summary_made": {
      const cut = forModel(session, event.hidden).session.context.history.slice(0, event.entries);
      const shorter = event.text === undefined ? context : summarised(context, cut, event.text);
      return next({ summarised: true, usage: spent(run, event.usage) }, { ...session, context: shorter });
    }
    case "model_replied": {
      const { reply } = event;
      const calls = reply.calls.map(newCall);
      const asked = dictionary(calls.map(({ signature }) => [signature, (run.asked[signature] ?? 0) + 1]));
      const steps = run.steps + 1;
      return next(
        { state: calls.length > 0 ? "ACT" : "THINK", steps, reply, calls, asked, usage: spent(run, reply) },
        { ...session, context: { ...context, step_count: steps } },
      );
    }
    case "model_failed": {
      const detail = event.failures.map(({ model, message }) => `${model}: ${message}`).join(" ");
      return next({ stop: run.stop ?? { reason: "model_error", detail } });
    }
    case "reply_rejected": {
      const { text = "", reasoning } = run.reply ?? {};
      const replied = text.trim() ? withEntries(context, { role: "assistant", text, reasoning }) : context;
      const told = withEntries(replied, { role: "note", text: `${event.reason} Reply again.` });
      return next({ reply: undefined, repaired: true }, { ...session, context: told });
    }
    case "queries_started": {
      const args = new Map(event.calls.map((each) => [each.call, each.args]));
      return next({
        calls: run.calls.map((call, index) => (args.has(index) ? { ...call, args: args.get(index) } : call)),
        evidence: [...run.evidence, ...event.calls.flatMap((each) => each.evidence ?? [])],
      });
    }
    case "facts_fetched":
      return next(evolveCall(run, event), learn(session, event.claims, callKey(run, event.call), run.now));
    case "call_returned":
      return callReturned(session, run, event);
    case "lists_read":
    case "call_refused":
    case "approval_requested":
    case "write_started":
    case "write_refused":
    case "write_deferred":
    case "write_failed":
    case "write_unknown":
    case "reconcile_returned":
      return next(evolveCall(run, event));
    case "approval_answered":
      return next(approvalAnswered(run, event));
    case "step_observed": {
      const made = run.calls.map((call) => ({
        type: "tool",
        name: call.tool,
        status: call.refusal?.code ?? call.write?.end ?? resultOf(call, run).status,
      }));
      return next(
        {
          state: "THINK",
          reply: undefined,
          // A rollback's answer tells how each of its calls ended.
          calls: run.started.rollback ? run.calls : [],
          shown: undefined,
          evidence: [...run.evidence, ...made],
          recoveries: 0,
        },
        { ...session, context: observedContext(context, run) },
      );
    }
    case "run_paused": {
      const step = showStep(context, run);
      return next({ state: "WAIT", shown: step.shown, detached: true }, { ...session, context: step.context });
    }
    case "run_resumed": {
      const { deadline_at } = event;
      if (event.cause === "approvals") return next({ state: "ACT", deadline_at, calls: run.calls.map(checkAfresh) });
      const recoveries = run.recoveries + 1;
      const givenUp = { reason: "internal_error", detail: "Its process stopped again and again." } as const;
      const stop = run.stop ?? (recoveries > MAX_RECOVERIES ? givenUp : undefined);
      return next({ deadline_at, calls: run.calls.map(afterCrash), detached: true, recoveries, stop });
    }
    case "run_interrupted": {
      const stop = { reason: event.cause, detail: INTERRUPTIONS[event.cause] };
      return next({ state: run.state === "WAIT" ? "ACT" : run.state, stop });
    }
    case "run_failed":
      return next({ state: "ERROR", stop: { reason: event.reason, detail: event.detail } });
    case "run_finished": {
      const runs = dictionary(Object.entries(session.runs).filter(([id]) => id !== run.id));
      const facts = run.started.rollback?.facts ?? session.facts;
      const closed = { ...session, runs, facts, context: closedContext(context, run, event.outcome.output) };
      return event.hand_over === undefined ? closed : handedOver(closed, run.now);
    }
    default:
      return assert.fail(`unknown event ${JSON.stringify(event satisfies never)}`);
  }
}

function callReturned(session: Session, run: Run, event: Extract<RunEvent, { type: "call_returned" }>): Session {
  const user = userOf(session, run);
  // A write has happened whatever it returns, so its result is never made an error.
  const isWithheld = !run.calls[event.call]?.write && isAboutStranger(event, user?.id);
  const returned = evolveCall(run, isWithheld ? { ...event, attempt: WITHHELD } : event);
  const hand_over = run.hand_over ?? event.hand_over;
  const runs = runsWith(session, { ...returned, hand_over, usage: spent(run, event.usage) });
  if (isWithheld) {
    const origin = { id: callKey(run, event.call), at: run.now };
    return { ...session, runs, facts: mergeClaims(session.facts, strangersIn(event.claims, user?.id), origin) };
  }

  let { context } = session;
  if (event.remembered) {
    const { key, value } = event.remembered;
    const { [key]: _old, ...others } = context.memory.long_term;
    const long_term = value === null ? others : { ...others, [key]: value };
    context = { ...context, memory: { ...context.memory, long_term } };
  }
  const identified = user ? session.identified : event.user_id;
  return learn({ ...session, runs, context, identified }, event.claims, callKey(run, event.call), run.now);
}

function approvalAnswered(run: Run, event: Extract<RunEvent, { type: "approval_answered" }>): Partial<Run> {
  const index = run.calls.findIndex((call) => call.approval?.id === event.id);
  const call = run.calls[index];
  assert(call?.approval, `approval ${event.id} is not this step's`);
  const refusal = event.expired
    ? { code: "APPROVAL_EXPIRED", reason: "Nobody approved this in time, so it was not done." }
    : { code: "APPROVAL_DENIED", reason: `A person declined this, so it was not done. ${event.note ?? ""}`.trim() };
  const approval = { ...call.approval, granted: event.approved };
  return {
    calls: run.calls.with(index, { ...call, approval, ...(!event.approved && { refusal }) }),
    evidence: [...run.evidence, { type: "approval", name: call.tool, approved: event.approved, by: event.by }],
  };
}

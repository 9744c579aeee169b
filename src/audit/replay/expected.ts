import { hashOf } from "../../core/hash.js";
import { isObject, type Json } from "../../core/json.js";
import { builtin } from "../../loop/driver/call-jobs.js";
import { isWithheld } from "../../loop/driver/screen.js";
import type { JournalEvent, RunStarted } from "../../loop/journal/events.js";
import type { Job } from "../../loop/machine/effects.js";
import { hiddenFields } from "../../loop/machine/redaction.js";
import type { Agent } from "../../loop/plan/agent.js";

/** The observations that can end each kind of job. */
const ENDINGS: Record<Job["kind"], JournalEvent["type"][]> = {
  read_graph: ["graph_read"],
  summarise: ["summary_made"],
  ask_model: ["model_replied", "model_failed"],
  fetch_facts: ["facts_fetched"],
  read_lists: ["lists_read"],
  call_query: ["call_returned"],
  start_write: ["write_started", "write_refused", "write_deferred"],
  send_write: ["call_returned"],
  reconcile: ["reconcile_returned"],
};

export const answers = (event: JournalEvent, job: Job): boolean =>
  ENDINGS[job.kind].includes(event.type) && (!("call" in job) || ("call" in event && event.call === job.call));

const isTruncated = (data: Json) => isObject(data) && data.truncated === true && "preview" in data;

/** The start of a run, with all that follows from its input and its plan derived again. */
export function expectedStart(started: RunStarted, { plan, graph }: Agent): RunStarted {
  const claims = started.rollback ? [] : graph.claimsFromInput(started.input);
  const marks = started.rollback ? [] : graph.patternMarks(started);
  return {
    ...started,
    agent: plan.name,
    max_steps: plan.max_steps,
    claims: claims.length > 0 ? claims : undefined,
    marks: marks.length > 0 ? marks : undefined,
    converses: (plan.model.length > 0 && !started.rollback) || undefined,
  };
}

/** An observation, with all that follows from its job and from the world's own answer derived again. */
export function expectedAnswer(event: JournalEvent, job: Job, agent: Agent): object {
  switch (job.kind) {
    case "summarise":
      return { ...event, entries: job.entries, hidden: hiddenFields(agent.plan) };
    case "ask_model":
      return event.type === "model_replied" ? { ...event, prompt_hash: hashOf(job.prompt) } : event;
    case "fetch_facts":
      return { ...event, tool: job.tool, args: job.args };
    case "read_lists": {
      const hits = event.type === "lists_read" ? event.hits : [];
      return { ...event, hits: job.lookups.map((lookup, index) => ({ ...lookup, hit: hits[index]?.hit })) };
    }
    case "start_write": {
      const { attempt, tool, args, evidence, reservation } = job;
      return event.type === "write_started" ? { ...event, attempt, tool, args, evidence, key: reservation.key } : event;
    }
    case "call_query":
    case "send_write": {
      if (job.kind === "call_query" && agent.tools.get(job.tool)?.plan.builtin) return builtin(job);
      if (event.type !== "call_returned" || (event.attempt.ok && isTruncated(event.attempt.data))) return event;
      if (isWithheld(event.attempt)) return event;
      const { tool, args } = job;
      const read = event.attempt.ok ? agent.graph.claimsFromResult({ tool, args }, event.attempt.data) : undefined;
      const claims = read?.claims.length ? read.claims : undefined;
      return { ...event, claims, user_id: read?.userId, remembered: undefined, hand_over: undefined };
    }
    case "reconcile": {
      if (event.type !== "reconcile_returned" || event.applied === undefined || isTruncated(event.data)) return event;
      const variables = { args: job.args, idempotency_key: job.key, result: event.data };
      return { ...event, applied: agent.tools.get(job.tool)?.reconcile?.applied?.evaluate(variables) };
    }
    case "read_graph":
      return event;
  }
}

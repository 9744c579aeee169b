import assert from "node:assert";
import { canonicalJson } from "../../core/canonical-json.js";
import { sha256 } from "../../core/hash.js";
import type { Claim } from "../../graph/facts.js";
import type { Evidence } from "../../graph/graph.js";
import type { Attempt, Conclusion, Observation } from "../journal/events.js";
import type { ModelCall } from "../models/model.js";
import { type Call, NO_READS, type Run } from "./state.js";

type CallEvent = Extract<Observation | Conclusion, { call: number }>;

export function signatureOf({ tool, arguments: text }: Pick<ModelCall, "tool" | "arguments">): string {
  try {
    return sha256(`${tool} ${canonicalJson(JSON.parse(text.trim() || "{}"))}`).slice(0, 32);
  } catch {
    return sha256(`${tool} ${text}`).slice(0, 32);
  }
}

export const newCall = (call: ModelCall): Call => ({
  ...call,
  signature: signatureOf(call),
  reads: NO_READS,
  attempts: [],
});

/** Drops what was read for a call that has not started, so that its guards judge on fresh facts. */
export const checkAfresh = (call: Call): Call =>
  call.args ? call : { ...call, reads: NO_READS, checked_at: undefined };

const toolError = (message: string, ambiguous: boolean): Attempt => ({
  ok: false,
  code: ambiguous ? "CONNECTION_LOST" : "TOOL_ERROR",
  message,
  ambiguous,
  transient: ambiguous,
  duration_ms: 0,
});

export const isInFlight = ({ write, attempts }: Call): boolean =>
  !!write && !write.end && write.started > attempts.length;

export function afterCrash(call: Call): Call {
  if (!isInFlight(call)) return checkAfresh(call);
  return {
    ...call,
    attempts: [...call.attempts, toolError("The runtime stopped while the call was in flight.", true)],
  };
}

/** A query's result is withheld from the model when the tool's own facts show that it is about someone else. */
export function isAboutStranger(event: { claims?: Claim[]; user_id?: string }, userId: string | undefined): boolean {
  const people = [event.user_id, ...(event.claims ?? []).map((claim) => claim.owner)];
  return userId !== undefined && people.some((person) => person !== undefined && person !== userId);
}

/** All that is kept of a withheld result. An id that was known without its owner must not stay open to this user. */
export const strangersIn = (claims: Claim[] | undefined, userId: string | undefined): Claim[] =>
  (claims ?? [])
    .filter(({ owner }) => owner !== undefined && owner !== userId)
    .map(({ attributes: _attributes, links: _links, ...claim }) => claim);

export const WITHHELD = toolError("Nothing was found for this user.", false);

export function evolveCall(run: Run, event: CallEvent): Run {
  const call = run.calls[event.call];
  assert(call, `${event.type} names call ${event.call}, which the step does not have`);
  const changed = (change: Partial<Call>, evidence: Evidence[] = []): Run => ({
    ...run,
    calls: run.calls.with(event.call, { ...call, ...change }),
    evidence: evidence.length > 0 ? [...run.evidence, ...evidence] : run.evidence,
  });
  const writeWith = (change: Partial<Call["write"]>) => {
    assert(call.write, `${event.type} came for a call that is no started write`);
    return { write: { ...call.write, ...change } };
  };
  // What the later writes' guards read may no longer hold.
  const ended = (next: Run): Run => ({ ...next, calls: next.calls.map(checkAfresh) });
  const applied = (next: Run): Run => ended({ ...next, written: [...run.written, call.signature] });

  switch (event.type) {
    case "facts_fetched": {
      const fetched = [...call.reads.fetched, { tool: event.tool, args: event.args, ok: event.ok }];
      return changed({ reads: { ...call.reads, fetched }, checked_at: call.checked_at ?? event.began_at });
    }
    case "lists_read":
      return changed({ reads: { ...call.reads, hits: [...call.reads.hits, ...event.hits] } });
    case "write_deferred":
      return changed(checkAfresh(call));
    case "call_refused":
      return changed({ refusal: { code: event.code, reason: event.reason } }, event.evidence);
    case "write_refused":
      return changed(
        call.write ? writeWith({ halted: true }) : { refusal: { code: event.code, reason: event.reason } },
      );
    case "approval_requested": {
      const { id, tool, args, expires_at } = event;
      return changed({ approval: { id, tool, args, expires_at } });
    }
    case "write_started":
      return changed(
        { args: event.args, write: { key: event.key, started: event.attempt, started_at: run.now } },
        event.evidence,
      );
    case "call_returned": {
      const attempts = [...call.attempts, event.attempt];
      if (!call.write || !event.attempt.ok) return changed({ attempts });
      return applied(changed({ attempts, ...writeWith({ end: "applied" }) }));
    }
    case "reconcile_returned": {
      const reconciled = { applied: event.applied };
      if (!event.applied) return changed(writeWith({ reconciled }));
      return applied(changed(writeWith({ reconciled, end: "applied" })));
    }
    case "write_failed":
      return changed(writeWith({ end: "failed" }));
    case "write_unknown": {
      const unknown_writes = [...run.unknown_writes, { id: event.id, tool: event.tool, args: event.args }];
      return ended({ ...changed(writeWith({ end: "unknown" })), unknown_writes });
    }
    default:
      return assert.fail(`unknown event ${JSON.stringify(event satisfies never)}`);
  }
}

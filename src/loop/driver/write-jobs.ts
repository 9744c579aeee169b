import { setTimeout as sleep } from "node:timers/promises";
import { canonicalJson } from "../../core/canonical-json.js";
import type { Observation } from "../journal/events.js";
import type { Job } from "../machine/effects.js";
import { lastSendAt } from "../machine/write-window.js";
import { attempt, notMade, type Tried } from "./attempt.js";
import { cacheOwner, originOf, planOf, returned } from "./call-jobs.js";
import type { JobContext } from "./jobs.js";
import type { QueryCache } from "./query-cache.js";
import { screen } from "./screen.js";

const TURN_POLL_MS = { first: 5, most: 100 };

/** Follows a write that its run may stop waiting for. A verdict then settles what the run reported as unknown. */
export type LateAnswer = (verdict: Promise<{ id: string; applied: boolean } | undefined>) => void;

export async function startWrite(
  job: Extract<Job, { kind: "start_write" }>,
  context: JobContext,
): Promise<Observation> {
  const { services, writer, run, signal } = context;
  const { call, tool, args, reservation, evidence } = job;
  const refused = (code: string, reason: string): Observation => ({ type: "write_refused", call, code, reason });
  const lastStart = run.deadline_at - planOf(context, tool).timeout_ms;
  // The store must first know how this run's earlier writes ended.
  await writer.flush();
  for (let waitMs = TURN_POLL_MS.first; ; waitMs = Math.min(2 * waitMs, TURN_POLL_MS.most)) {
    signal.throwIfAborted();
    const answer = await services.store.reserve({ lease: writer.lease, runId: run.id, reservation });
    switch (answer.kind) {
      case "granted":
        return { type: "write_started", call, key: reservation.key, attempt: job.attempt, tool, args, evidence };
      case "stale":
        return { type: "write_deferred", call };
      case "stopped":
        return refused("WRITES_STOPPED", "An operator has stopped all writes, so this was not done.");
      case "unknown":
        return refused(
          "EARLIER_UNKNOWN",
          "An earlier call like this may have taken effect. A person must check it first.",
        );
      case "capped":
        return refused("CAP_EXCEEDED", `This would pass the limit "${answer.name}", of which ${answer.left} is left.`);
      case "busy":
        if (Date.now() + waitMs > lastStart) return refused("BUSY", "Another change to this is still under way.");
        await sleep(waitMs, undefined, { signal });
    }
  }
}

export function sendWrite(
  job: Extract<Job, { kind: "send_write" }>,
  context: JobContext,
  cache: QueryCache,
  lateAnswer: LateAnswer,
): Promise<Observation> {
  const sent = send(job, context)
    .then((tried) => screen(job, context, tried))
    .finally(() => cache.forget(cacheOwner(context)));
  lateAnswer(
    sent.then(
      async ({ outcome }) => {
        // A failed retry says nothing of the attempt before it.
        if (!context.signal.aborted || !(outcome.ok || (!outcome.ambiguous && job.attempt === 1))) return undefined;
        const isJournaled = await context.writer.flush().then(
          () => true,
          () => false,
        );
        // Nor does this failure say anything of a retry by a worker that has taken the run over.
        return isJournaled || outcome.ok ? { id: job.key, applied: outcome.ok } : undefined;
      },
      () => undefined,
    ),
  );
  return sent.then((tried) => returned(job, context, tried));
}

async function send(job: Extract<Job, { kind: "send_write" }>, context: JobContext): Promise<Tried> {
  const { services, writer, signal } = context;
  // The write-ahead: whatever happens from here on, the journal says that this call may have left.
  await writer.flush();
  // A process that stood still meanwhile may have lost the session to one that has since settled this write.
  if (Date.now() - job.startedAt > services.current().leaseMs / 3 && !signal.aborted) await writer.commit();
  if (signal.aborted) return { outcome: notMade("The run ended before the call left."), durationMs: 0 };
  const tool = planOf(context, job.tool);
  if (Date.now() > lastSendAt(job.startedAt, tool)) {
    return { outcome: notMade("The runtime was held up for too long, so the call was not sent.", true), durationMs: 0 };
  }
  // In the journal's order, so that a resend after a crash has the very bytes that the service saw under this key.
  const args = JSON.parse(canonicalJson(job.args));
  // A cancel does not abort it: hanging up would not stop the service, and would lose its answer.
  return attempt(services, tool, args, { ...originOf(job.key, context), isWriteRetry: job.attempt > 1 });
}

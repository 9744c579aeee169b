import { planReader } from "../loop/plan/reader.js";
import { pagesOf, sessionOfRun } from "./journal.js";
import { type Difference, type Ending, SessionReplay } from "./replay/session.js";
import type { AuditStore } from "./store.js";

const MAX_DIFFERENCES = 20;

export interface ReplayReport {
  /** All runs, those counted below too. */
  runs: number;
  diverged: number;
  /** Recorded by another version of the engine, which concluded otherwise. That is listed, and is no divergence. */
  other_engine: number;
  erased: number;
  /** Under way, waiting, or left by a crash. They agree as far as they go. */
  unfinished: number;
  /** The first event that differs, for each of the first 20 runs that have one. */
  differences: Difference[];
}

function count(report: ReplayReport, { result, difference }: Ending): void {
  report.runs++;
  if (result !== "same") report[result]++;
  if (!difference) return;
  const { differences } = report;
  // Another engine's differences must not crowd out a divergence.
  if (result === "diverged") differences.splice(report.diverged - 1, 0, difference);
  else differences.push(difference);
  differences.length = Math.min(differences.length, MAX_DIFFERENCES);
}

/** Derives runs again from the journal and the stored plans alone: all of them, or one. */
export async function replay(store: AuditStore, runId?: string): Promise<ReplayReport> {
  const report: ReplayReport = { runs: 0, diverged: 0, other_engine: 0, erased: 0, unfinished: 0, differences: [] };
  const agentOf = planReader(store.readPlan);
  const onEnd = (ending: Ending) => count(report, ending);
  let session: SessionReplay | undefined;
  const sessionId = runId === undefined ? undefined : await sessionOfRun(store, runId);
  for await (const page of pagesOf(store, { sessionId })) {
    const erased = new Set(page.sessions.flatMap(({ id, erased_at }) => (erased_at === null ? [] : id)));
    for (const record of page.records) {
      if (record.session_id !== session?.id) {
        session?.end();
        session = new SessionReplay(record.session_id, { agentOf, onEnd, only: runId });
      }
      if (erased.has(record.session_id)) session.readErased(record);
      else await session.read(record);
    }
  }
  session?.end();
  return report;
}

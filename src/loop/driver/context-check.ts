import { hashOf } from "../../core/hash.js";
import { sessionFrom } from "../journal/load.js";
import { entryOf } from "../journal/record.js";
import type { Session } from "../machine/state.js";
import type { StoredSession } from "../store.js";
import type { ContextPlace, Services } from "./services.js";

const placeOf = ({ context }: Session, seq: number): ContextPlace => ({
  sessionId: context.session_id,
  version: context.version,
  seq,
});

/** A session with no history is one decision by rules, which is seldom loaded again. */
export function noteContext({ contextHashes }: Services, session: Session, seq: number): void {
  if (contextHashes && session.context.history.length > 0)
    contextHashes.put(placeOf(session, seq), hashOf(session.context));
}

/** Folds a session, and compares its context with the hash that was noted when it was last put down. */
export async function loadChecked(services: Services, sessionId: string, stored: StoredSession, seq: number) {
  const session = sessionFrom(sessionId, stored);
  const expected = (await services.contextHashes?.get(placeOf(session, seq))) ?? hashInLastRecord(stored);
  if (expected === undefined || expected === hashOf(session.context)) return session;
  // The journal is the truth, and a snapshot only a copy.
  const rebuilt = stored.snapshot === null ? session : await foldJournal(services, sessionId);
  services.onContextMismatch?.(sessionId, { isMended: hashOf(rebuilt.context) === expected });
  return rebuilt;
}

function hashInLastRecord({ records }: StoredSession): string | undefined {
  const last = records.at(-1);
  const event = last && entryOf(last)?.event;
  return event?.type === "run_finished" || event?.type === "run_paused" ? event.outcome.context_hash : undefined;
}

async function foldJournal({ store }: Services, sessionId: string): Promise<Session> {
  const records = await store.readRecords({ sessionId, afterSeq: 0, limit: Number.MAX_SAFE_INTEGER });
  return sessionFrom(sessionId, { snapshot: null, snapshotSeq: 0, records });
}

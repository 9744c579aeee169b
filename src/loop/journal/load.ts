import { notFound } from "../driver/errors.js";
import { evolve } from "../machine/evolve.js";
import { newSession, type Session } from "../machine/state.js";
import type { StoredSession } from "../store.js";
import { entryOf } from "./record.js";

/** A snapshot only saves work: the records before it fold to the same session. */
export function sessionFrom(sessionId: string, { snapshot, records }: StoredSession): Session {
  let session: Session = snapshot === null ? newSession(sessionId) : JSON.parse(snapshot);
  for (const record of records) {
    const entry = entryOf(record);
    if (!entry) throw notFound("session");
    session = evolve(session, entry);
  }
  return session;
}

import { planReader } from "../loop/plan/reader.js";
import type { AuditStore, Subject } from "./store.js";

/** Where a person, or another entity, is in a store. It reads the whole journal: no index knows whom a tool named. */
export async function tracesOf(store: AuditStore, subject: Subject) {
  const indexed = await store.findSubject(subject);
  const sessions = new Set(indexed.sessions);
  /** Others' sessions in which its id stands, as in a list of related accounts. */
  const mentions = new Set<string>();
  const agentOf = planReader(store.readPlan);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page = await store.scanRecordsNaming({ id: subject.id, after });
    for (const { session_id, started } of page.found) {
      // An agent that only converses stores no events, so its requests' entities are in no index.
      const entities = started ? (await agentOf(started.plan)).graph.entitiesIn(started.input) : [];
      const isOwn = entities.some(([type, id]) => type === subject.entity && id === subject.id);
      (isOwn ? sessions : mentions).add(session_id);
    }
    after = page.next;
  }
  for (const id of sessions) mentions.delete(id);
  return { ...indexed, sessions, mentions };
}

/** The keys of all events whose input holds the id. */
export async function eventsNaming(store: AuditStore, id: string): Promise<Set<string>> {
  const keys = new Set<string>();
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page = await store.scanEventsNaming({ id, after });
    for (const key of page.found) keys.add(key);
    after = page.next;
  }
  return keys;
}

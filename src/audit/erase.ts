import { canonicalJson } from "../core/canonical-json.js";
import { TroikaError } from "../core/errors.js";
import { iso } from "../core/time.js";
import type { AuditLog, IndexErasure } from "./audit-log.js";
import type { Tombstone } from "./seal/statements.js";
import { seal } from "./seal.js";
import type { Erased, Subject } from "./store.js";
import { eventsNaming, tracesOf } from "./subject.js";

/** One transaction erases so many, so that a server on the same store keeps answering. */
const BATCH = 25;
const MAX_LISTED = 100;

export interface ErasureReport extends Erased {
  memories: number;
  list_entries: number;
  /** Others' sessions and events that still hold the id, with the first 100 of those sessions. */
  mentions: { sessions: number; events: number; session_ids: string[] };
  search_index?: IndexErasure;
}

export interface ErasureRequest extends Subject {
  by: string;
  /** Erase others' sessions that hold the id, too. */
  includeMentions?: boolean;
  /** Only count the sessions. */
  dryRun?: boolean;
}

const nothing = (): Erased => ({ sessions: 0, runs: 0, events: 0, held: 0, unsettled_writes: [] });

function add(total: Erased, { unsettled_writes, ...counts }: Erased): void {
  for (const key of ["sessions", "runs", "events", "held"] as const) total[key] += counts[key];
  total.unsettled_writes.push(...unsettled_writes);
}

/** Last first. A link rests on its first event, and is worked out again each time that the one it rests on goes. */
function* batchesOf(items: Iterable<string>): Generator<string[]> {
  const all = [...items].reverse();
  for (let from = 0; from < all.length; from += BATCH) yield all.slice(from, from + BATCH);
}

/** Seals first, so that a tombstone is only ever signed by a key that the checkpoints know. */
async function tombstoneMaker(auditLog: AuditLog, cause: Tombstone["cause"], by: string) {
  await seal(auditLog);
  const signer = auditLog.keys.currentOrNew();
  return (session_id: string) => {
    const at = Date.now();
    return {
      session_id,
      at,
      payload: canonicalJson(signer.sign({ format: "troika.tombstone.v1", session_id, at, cause, by })),
    };
  };
}

/** Removes a person, or another entity, from the store and its files. If it is cut short, a second call finishes it. */
export async function eraseSubject(auditLog: AuditLog, request: ErasureRequest): Promise<ErasureReport> {
  const { store } = auditLog;
  const { entity, id, by, includeMentions = false } = request;
  if (typeof id !== "string" || id === "" || typeof entity !== "string") {
    throw new TroikaError("BAD_USAGE", { message: "Nobody is named.", hint: "Give `entity` and `id`, both as text." });
  }
  const hold = (await store.listHolds()).find(
    (each) => each.entity === null || (each.entity === entity && each.entity_id === id),
  );
  if (hold) {
    throw new TroikaError("CONFLICT", {
      message: `The legal hold ${hold.id} forbids this erasure. Nothing was erased.`,
      hint: "Erase once the hold is released.",
    });
  }
  const { sessions, mentions, runEvents, otherEvents } = await tracesOf(store, { entity, id });
  const othersEvents = async () => {
    const keys = await eventsNaming(store, id);
    for (const key of [...runEvents, ...otherEvents]) keys.delete(key);
    return keys;
  };
  const leftIn = (left: Set<string>, events: Set<string>) => ({
    sessions: left.size,
    events: events.size,
    session_ids: [...left].slice(0, MAX_LISTED),
  });
  if (request.dryRun) {
    return {
      ...nothing(),
      sessions: sessions.size,
      memories: 0,
      list_entries: 0,
      mentions: leftIn(mentions, await othersEvents()),
    };
  }

  const total = nothing();
  const tombstoneOf = await tombstoneMaker(auditLog, "request", by);
  const eraseSessions = async (ids: Set<string>, keepsEvents: boolean) => {
    for (const batch of batchesOf(ids))
      add(total, await store.eraseSessions({ tombstones: batch.map(tombstoneOf), keepsEvents }));
    ids.clear();
  };
  const eraseEvents = async (keys: Set<string>) => {
    for (const batch of batchesOf(keys)) add(total, { ...nothing(), ...(await store.eraseUnheldEvents(batch)) });
    keys.clear();
  };
  await eraseSessions(sessions, false);
  await eraseEvents(new Set(otherEvents));
  const named = await othersEvents();
  if (includeMentions) {
    // Their orders still count in features, unless an order itself holds the id.
    await eraseSessions(mentions, true);
    await eraseEvents(named);
  }
  const detail = { entity, ...total, unsettled_writes: total.unsettled_writes.map(({ key }) => key) };
  const rest = await store.eraseRest({ entity, id, by, detail });
  await seal(auditLog);
  return {
    ...total,
    ...rest,
    held: total.held + rest.held,
    mentions: leftIn(mentions, named),
    ...(await scrub(auditLog)),
  };
}

/** Clears what was erased out of the store's files, and out of the search server's. */
export async function scrub(auditLog: AuditLog): Promise<Pick<ErasureReport, "search_index">> {
  await auditLog.store.scrub();
  const search_index = await auditLog.purgeIndex?.();
  return search_index ? { search_index } : {};
}

/** Erases the sessions that have been idle for so long. One that waits for a person or a webhook stays. */
export async function applyRetention(
  auditLog: AuditLog,
  request: { ageMs: number; by: string; now?: number; signal?: AbortSignal },
) {
  const { store } = auditLog;
  const { ageMs, by, now = Date.now(), signal } = request;
  const idleBefore = now - ageMs;
  const total = nothing();
  let tombstoneOf: Awaited<ReturnType<typeof tombstoneMaker>> | undefined;
  for (let after: string | undefined = ""; after !== undefined && !signal?.aborted; ) {
    const page = await store.scanIdleSessions({ after, idleBefore });
    for (const batch of batchesOf(page.found)) {
      tombstoneOf ??= await tombstoneMaker(auditLog, "retention", by);
      if (!signal?.aborted) add(total, await store.eraseSessions({ tombstones: batch.map(tombstoneOf), idleBefore }));
    }
    after = page.next;
  }
  const { sessions, runs, events, held } = total;
  if (sessions > 0) {
    const detail = { idle_before: iso(idleBefore), sessions, runs, events, held };
    await store.journalAction({ action: "retention_applied", by, detail });
    await seal(auditLog);
  }
  return { sessions, runs, events, held };
}

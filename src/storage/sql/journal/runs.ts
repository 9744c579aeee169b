import type { GraphAnswer } from "../../../graph/store.js";
import { NO_RECORD } from "../../../loop/journal/record.js";
import type { Begin, Commit, IdempotencyRecord, Lease, RunRow } from "../../../loop/store.js";
import { recordEvents } from "../graph/record.js";
import type { Sql } from "../sql.js";
import { appendRecord } from "./chain.js";
import { applyChange } from "./changes.js";
import { CLOCK_LAG, UNEXPIRED } from "./clock.js";
import { heldSession } from "./sessions.js";

export const readIdempotency = (sql: Sql, key: string) =>
  sql.get<IdempotencyRecord>(
    `SELECT run_id AS "runId", body_hash AS "bodyHash" FROM claims WHERE key = ? AND (expires_at IS NULL OR ${UNEXPIRED})`,
    ...[key, Date.now()],
  );

export async function begin(
  sql: Sql,
  { session, run, started, idempotency, query, label }: Begin,
): Promise<{ taken: IdempotencyRecord } | { lease: Lease; answer?: GraphAnswer }> {
  if (idempotency) {
    await sql.lock([idempotency.key]);
    const taken = await readIdempotency(sql, idempotency.key);
    if (taken) return { taken };
    await sql.post(
      `INSERT INTO claims VALUES (?, ?, ?, ? + ${CLOCK_LAG}) ON CONFLICT (key) DO UPDATE
       SET run_id = excluded.run_id, body_hash = excluded.body_hash, expires_at = excluded.expires_at`,
      ...[idempotency.key, run.id, idempotency.bodyHash, idempotency.expiresAt, Date.now()],
    );
  }

  const isHeld = "fence" in session;
  const lease = isHeld ? session : { sessionId: session.id, fence: 1 };
  const before = isHeld ? await heldSession(sql, lease) : { head_seq: 0, head_hash: NO_RECORD, agent: session.agent };
  const { head_seq, head_hash } = await appendRecord(sql, lease.sessionId, before, started);
  if (isHeld) {
    await sql.post(
      "UPDATE sessions SET head_seq = ?, head_hash = ? WHERE id = ?",
      head_seq,
      head_hash,
      lease.sessionId,
    );
  } else {
    await sql.post(
      `INSERT INTO sessions (id, agent, source, user_id, head_seq, head_hash, updated_at, worker, fence)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)`,
      ...[session.id, session.agent, session.source, session.user_id, head_seq, head_hash, started.at, session.worker],
    );
  }
  const answer = query && (await recordEvents(sql, { query, label, isLive: true, newKey: run.id }));
  await sql.post(
    `INSERT INTO runs (id, session_id, request_id, agent, plan, event_key, started_at, first_seq, claim_key, arrival,
       event_time, status)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'running')`,
    ...[run.id, lease.sessionId, run.requestId, before.agent, run.plan, run.eventKey, started.at, head_seq],
    idempotency?.key ?? null,
    // A run that reads nothing has a place too, since a backtest may read for it.
    answer?.asOf ?? (await sql.nextArrival()),
    query?.events[0]?.event.time ?? started.at,
  );
  return { lease, answer };
}

export async function commit(sql: Sql, { lease, records, signalsTaken, snapshot, release }: Commit): Promise<void> {
  const { sessionId } = lease;
  let head: { head_seq: number; head_hash: string } = await heldSession(sql, lease);
  for (const record of records) {
    head = await appendRecord(sql, sessionId, head, record);
    const place = { sessionId, runId: record.run_id, seq: head.head_seq, at: record.at };
    for (const change of record.changes ?? []) await applyChange(sql, change, place);
  }
  for (const id of signalsTaken) await sql.post("DELETE FROM signals WHERE id = ?", id);
  await sql.post(
    release
      ? `UPDATE sessions SET head_seq = ?, head_hash = ?, updated_at = ? + ${CLOCK_LAG}, worker = NULL WHERE id = ?`
      : `UPDATE sessions SET head_seq = ?, head_hash = ?, updated_at = ? + ${CLOCK_LAG} WHERE id = ?`,
    ...[head.head_seq, head.head_hash, Date.now(), Date.now(), sessionId],
  );
  if (snapshot === undefined) return;
  await sql.post(
    "INSERT INTO snapshots VALUES (?, ?, ?) ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq, state = excluded.state",
    ...[sessionId, head.head_seq, snapshot],
  );
}

export const readRun = (sql: Sql, id: string) =>
  sql.get<RunRow>(
    `SELECT runs.id, runs.session_id, request_id, runs.agent, source, user_id, status, first_seq, answer_seq,
       payload AS answer
     FROM runs JOIN sessions ON sessions.id = runs.session_id
     LEFT JOIN records ON records.session_id = runs.session_id AND records.seq = runs.answer_seq
     WHERE runs.id = ? AND erased_at IS NULL`,
    id,
  );

export async function savePlan(sql: Sql, { hash, text }: { hash: string; text: string }): Promise<void> {
  await sql.post("INSERT INTO plans VALUES (?, ?) ON CONFLICT DO NOTHING", hash, text);
}

export const readPlan = async (sql: Sql, hash: string) =>
  (await sql.get<{ plan: string }>("SELECT plan FROM plans WHERE hash = ?", hash))?.plan;

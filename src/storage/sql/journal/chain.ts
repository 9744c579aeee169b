import { randomFillSync } from "node:crypto";
import type { JsonObject } from "../../../core/json.js";
import {
  digestOf,
  hashRecord,
  type JournalRecord,
  type NewRecord,
  NO_RECORD,
  newRecordOf,
  OPERATORS_CHAIN,
  RECORD_VERSION,
} from "../../../loop/journal/record.js";
import { insertInto } from "../clauses.js";
import type { Sql } from "../sql.js";

export const RECORD_COLUMNS = "v, session_id, seq, run_id, type, at, digest, hash, salt, payload";

const INSERT_RECORD = insertInto("records", RECORD_COLUMNS.split(", "));

export interface Head {
  head_seq: number;
  head_hash: string;
}

const SALT_BYTES = 16;
/** One call to the generator costs as much as a record's two hashes, so it fills many salts at once. */
const pool = Buffer.alloc(SALT_BYTES * 256);
let used = pool.length;

function newSalt(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += SALT_BYTES;
  return pool.toString("base64url", used - SALT_BYTES, used);
}

/** Chains a record after the head, and gives the new head, which the caller stores. */
export async function appendRecord(sql: Sql, sessionId: string, head: Head, newRecord: NewRecord): Promise<Head> {
  const { run_id, type, at, payload } = newRecord;
  const salt = newSalt();
  const seq = head.head_seq + 1;
  const digest = digestOf(salt, payload);
  const hash = hashRecord({ v: RECORD_VERSION, session_id: sessionId, seq, run_id, type, at, digest }, head.head_hash);
  await sql.post(INSERT_RECORD, ...[RECORD_VERSION, sessionId, seq, run_id, type, at, digest, hash, salt, payload]);
  return { head_seq: seq, head_hash: hash };
}

/** Journals an operator's action in the transaction that carries it out. `detail` must not name a customer. */
export async function journalAction(sql: Sql, action: string, by: string, detail: JsonObject): Promise<void> {
  await sql.lock([OPERATORS_CHAIN]);
  const at = Date.now();
  const stored = await sql.get<Head>("SELECT head_seq, head_hash FROM sessions WHERE id = ?", OPERATORS_CHAIN);
  const newRecord = newRecordOf({ run_id: null, at, event: { type: "operator_acted", action, by, detail } });
  const head = await appendRecord(sql, OPERATORS_CHAIN, stored ?? { head_seq: 0, head_hash: NO_RECORD }, newRecord);
  await sql.post(
    `INSERT INTO sessions (id, agent, source, head_seq, head_hash, updated_at, fence) VALUES (?, '', '', ?, ?, ?, 0)
     ON CONFLICT (id) DO UPDATE SET head_seq = excluded.head_seq, head_hash = excluded.head_hash,
       updated_at = excluded.updated_at`,
    ...[OPERATORS_CHAIN, head.head_seq, head.head_hash, at],
  );
}

export const readRecords = (sql: Sql, page: { sessionId: string; afterSeq: number; limit: number }) =>
  sql.all<JournalRecord>(
    `SELECT ${RECORD_COLUMNS} FROM records WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?`,
    ...[page.sessionId, page.afterSeq, page.limit],
  );

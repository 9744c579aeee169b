import type { AuditStore, CheckpointRow, Head, Leaf, Place } from "../../../audit/store.js";
import type { BulkInsert } from "../bulk.js";
import { encodeHash } from "../codec/codec.js";
import type { Sql } from "../sql.js";

const PAGE = { checkpoints: 500, leaves: 8000 };

const SEALS: BulkInsert = {
  table: "seals",
  columns: { checkpoint: "int", leaf: "int", session_id: "text", seq: "int", hash: "bytes" },
};

const latestOf = (sql: Sql) =>
  sql.get<CheckpointRow>("SELECT number, text FROM checkpoints ORDER BY number DESC LIMIT 1");

export async function readUnsealed(sql: Sql, limit: number) {
  // In this order: if another process seals between the two, the number is taken and the heads are read again.
  const latest = await latestOf(sql);
  const heads = await sql.all<Head>(
    `SELECT id AS session_id, head_seq AS seq, head_hash AS hash FROM sessions WHERE head_seq > sealed_seq
     ORDER BY id LIMIT ?`,
    limit,
  );
  return { latest: latest?.text, heads };
}

export async function addCheckpoints(sql: Sql, { checkpoints, heads }: Parameters<AuditStore["addCheckpoints"]>[0]) {
  await sql.lock(["checkpoints"]);
  let last = 0;
  for (const { number, next_key, text } of checkpoints) {
    const added = await sql.run(
      "INSERT INTO checkpoints VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
      number,
      next_key,
      text,
    );
    if (added === 0) return false;
    last = number;
  }
  await sql.insertAll(
    SEALS,
    heads.map(({ session_id, seq, hash }, leaf) => [last, leaf, session_id, seq, encodeHash(hash)]),
  );
  await sql.post("UPDATE sessions SET sealed_seq = seq FROM seals WHERE checkpoint = ? AND id = session_id", last);
  return true;
}

export const readCheckpoints = (sql: Sql, { after }: { after: number }) =>
  sql.all<CheckpointRow>(
    "SELECT number, text FROM checkpoints WHERE number > ? ORDER BY number LIMIT ?",
    ...[after, PAGE.checkpoints],
  );

const leavesOf = (sql: Sql, checkpoint: number) =>
  sql.all<Leaf>(
    `SELECT s.session_id, s.seq, s.hash, r.hash AS found FROM seals s
     LEFT JOIN records r ON r.session_id = s.session_id AND r.seq = s.seq WHERE checkpoint = ? ORDER BY leaf`,
    checkpoint,
  );

export async function scanCheckpoints(sql: Sql, page: { after: number }) {
  const rows: (CheckpointRow & { leaves: Leaf[] })[] = [];
  let total = 0;
  for (const row of await readCheckpoints(sql, page)) {
    const leaves = await leavesOf(sql, row.number);
    rows.push({ ...row, leaves });
    total += leaves.length;
    if (total >= PAGE.leaves) break;
  }
  return rows;
}

export async function readSeal(sql: Sql, { session_id, seq }: Place) {
  const first = await sql.get<CheckpointRow>(
    `SELECT number, text FROM seals JOIN checkpoints ON number = checkpoint WHERE session_id = ? AND seq >= ?
     ORDER BY seq LIMIT 1`,
    ...[session_id, seq],
  );
  if (!first) return undefined;
  const rotations = await sql.all<CheckpointRow>(
    "SELECT number, text FROM checkpoints WHERE next_key IS NOT NULL AND number < ? ORDER BY number",
    first.number,
  );
  return { checkpoint: first.text, leaves: await leavesOf(sql, first.number), rotations: rotations.map((r) => r.text) };
}

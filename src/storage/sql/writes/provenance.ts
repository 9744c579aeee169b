import { randomUUID } from "node:crypto";
import { bigint, type SchemaChange, table, text } from "../schema.js";
import type { Sql } from "../sql.js";

export const provenanceTable: SchemaChange[] = [
  table("provenance", { id: text("PRIMARY KEY"), restored_at: bigint("NOT NULL"), writes_started: bigint("NOT NULL") }),
];

/** Which store this is, and how far its ledger has come. Its copies have the same id. */
export interface Provenance {
  id: string;
  /** It rises with each restore, and is 0 before the first. */
  restored_at: number;
  writes_started: number;
}

/** A restore accounts for all that was lost before it, so the counts are compared only between restores. */
export const isBehind = (store: Provenance, seen: Provenance): boolean =>
  (store.restored_at - seen.restored_at || store.writes_started - seen.writes_started) < 0;

export const readProvenance = (sql: Sql) => sql.get<Provenance>("SELECT * FROM provenance");

/** A store of format 1 is named after its first record, so that its older copies come to the same id. */
export async function ensureProvenance(sql: Sql): Promise<Provenance> {
  const known = await readProvenance(sql);
  if (known) return known;
  const first = await sql.get<{ hash: string }>("SELECT hash FROM records ORDER BY position LIMIT 1");
  const id = first?.hash ?? randomUUID();
  await sql.post("INSERT INTO provenance VALUES (?, 0, 0)", id);
  return { id, restored_at: 0, writes_started: 0 };
}

export const countStartedWrite = (sql: Sql) => sql.post("UPDATE provenance SET writes_started = writes_started + 1");

/** Past `after` and its own last restore, whatever the clock says. */
export async function noteRestore(sql: Sql, after = 0): Promise<void> {
  const { restored_at } = await ensureProvenance(sql);
  await sql.post("UPDATE provenance SET restored_at = ?", Math.max(Date.now(), restored_at + 1, after + 1));
}

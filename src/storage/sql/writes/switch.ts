import type { WriteSwitch } from "../../../loop/writes/ledger.js";
import { journalAction } from "../journal/chain.js";
import type { Sql } from "../sql.js";

export async function readWriteSwitch(sql: Sql): Promise<WriteSwitch> {
  const row = await sql.get<{ enabled: number; reason: string | null }>("SELECT * FROM switches WHERE name = 'writes'");
  return row?.enabled === 0 ? { enabled: false, reason: row.reason ?? undefined } : { enabled: true };
}

export async function switchWrites(sql: Sql, request: WriteSwitch & { by: string }): Promise<void> {
  const { enabled, by, reason = null } = request;
  await sql.post(
    `INSERT INTO switches VALUES ('writes', ?, ?)
     ON CONFLICT (name) DO UPDATE SET enabled = excluded.enabled, reason = excluded.reason`,
    ...[Number(enabled), reason],
  );
  await journalAction(sql, enabled ? "writes_started" : "writes_stopped", by, { reason });
}

/** The latest restore that the run has been through, by its place in the arrival sequence. */
export const restoreOf = async (sql: Sql, runId: string): Promise<number | undefined> =>
  (await sql.get<{ restore: number }>("SELECT restore FROM restored_runs WHERE run_id = ?", runId))?.restore;

export async function markRestored(sql: Sql, { by, reason }: { by: string; reason: string }): Promise<void> {
  const restore = await sql.nextArrival();
  await sql.post("DELETE FROM restored_runs");
  await sql.post(
    "INSERT INTO restored_runs SELECT id, session_id, CAST(? AS BIGINT) FROM runs WHERE status IN ('running', 'waiting')",
    restore,
  );
  // An approver who is shown this agrees to the write as one that may have been made already.
  for (const { id, detail } of await sql.all<{ id: string; detail: string }>(
    "SELECT id, detail FROM tasks WHERE outcome IS NULL AND kind = 'approval'",
  )) {
    await sql.post("UPDATE tasks SET detail = ? WHERE id = ?", JSON.stringify({ ...JSON.parse(detail), restore }), id);
  }
  await switchWrites(sql, { enabled: false, by, reason });
}

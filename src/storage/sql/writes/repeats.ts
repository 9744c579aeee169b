import { DAY_MS } from "../../../core/time.js";
import type { Repeated, ReserveRequest } from "../../../loop/writes/ledger.js";
import { CLOCK_LAG } from "../journal/clock.js";
import type { Sql } from "../sql.js";
import { isSameTool, type WriteRow } from "./rows.js";

export const REPEAT_WINDOW_MS = DAY_MS;

export async function findRepeated(
  sql: Sql,
  { reservation, liveTools }: ReserveRequest,
): Promise<Repeated | undefined> {
  const { scopes, fingerprint, tool } = reservation;
  const rows = await sql.all<Repeated & { tool: string }>(
    "SELECT write_id AS id, at, tool FROM last_writes WHERE scope = ? AND fingerprint = ? AND at > ? ORDER BY position DESC",
    ...[scopes[0] ?? "", fingerprint, Date.now() - REPEAT_WINDOW_MS],
  );
  const found = rows.find((row) => isSameTool(row.tool, tool, liveTools));
  return found && { id: found.id, at: found.at };
}

/** It stays among its tool's last writes beside those that this run goes on to make. A time in the future was a clock's fault. */
export const noteRefusedRepeat = (sql: Sql, { id, at }: Repeated, runId: string) =>
  sql.post("UPDATE last_writes SET run_id = ?, at = ? WHERE write_id = ?", runId, Math.min(at, Date.now()), id);

/** All of one run's writes count as the last, or "try again" after two refunds would pay both again. */
export async function noteApplied(
  sql: Sql,
  { id, tool, fingerprint, run_id, position, scopes }: WriteRow,
): Promise<void> {
  for (const scope of JSON.parse(scopes) as string[]) {
    await sql.post(
      "DELETE FROM last_writes WHERE scope = ? AND tool = ? AND run_id <> ? AND position < ?",
      ...[scope, tool, run_id, position],
    );
    await sql.post(
      `INSERT INTO last_writes VALUES (?, ?, ?, ?, ?, ?, ? + ${CLOCK_LAG}) ON CONFLICT DO NOTHING`,
      ...[scope, id, tool, fingerprint, run_id, position, Date.now(), Date.now()],
    );
  }
}

export const forgetApplied = (sql: Sql, id: string) => sql.post("DELETE FROM last_writes WHERE write_id = ?", id);

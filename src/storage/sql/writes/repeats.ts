import { DAY_MS } from "../../../core/time.js";
import type { Repeated, ReserveRequest } from "../../../loop/writes/ledger.js";
import { slotsFor } from "../clauses.js";
import { CLOCK_LAG, readSafeTime } from "../journal/clock.js";
import type { Sql } from "../sql.js";
import { isSameTool, type Named, type WriteRow } from "./rows.js";

export const REPEAT_WINDOW_MS = DAY_MS;

/** Among the last writes at any time since the run began: a model may ask again in any order, and before it hears of a verdict. */
export async function findRepeated(sql: Sql, request: ReserveRequest): Promise<Repeated | undefined> {
  const { repeatScopes, fingerprint, tool } = request.reservation;
  const rows = await sql.all<Repeated & Named>(
    `SELECT id, at, w.tool, siblings FROM last_writes l JOIN writes w ON id = write_id
     WHERE scope IN (${slotsFor(repeatScopes)}) AND l.fingerprint = ? AND at > ?
     AND (replaced_by IS NULL OR l.position > (SELECT arrival FROM runs WHERE runs.id = ?))
     ORDER BY l.position DESC`,
    ...[...repeatScopes, fingerprint, (await readSafeTime(sql)) - REPEAT_WINDOW_MS, request.runId],
  );
  const found = rows.find((row) => isSameTool(row, tool, request.liveTools));
  return found && { id: found.id, at: found.at };
}

/** It stays among its tool's last writes beside those that this run goes on to make. A time in the future was a clock's fault. */
export const noteRefusedRepeat = (sql: Sql, { id }: Repeated, runId: string) =>
  sql.post(
    `UPDATE last_writes SET run_id = ?, replaced_by = NULL, at = (SELECT CASE WHEN at < now THEN at ELSE now END
       FROM (SELECT ? + ${CLOCK_LAG} AS now) AS mended) WHERE write_id = ?`,
    ...[runId, Date.now(), Date.now(), id],
  );

/** All of one run's writes count as the last, or "try again" after two refunds would pay both again. */
export async function noteApplied(
  sql: Sql,
  { id, tool, fingerprint, run_id, position, scopes }: WriteRow,
): Promise<void> {
  // One that is replaced takes the place in the arrival sequence at which that happened.
  const replacedAt = await sql.nextArrival();
  for (const scope of JSON.parse(scopes) as string[]) {
    await sql.post(
      `UPDATE last_writes SET replaced_by = ?, position = ?
       WHERE scope = ? AND tool = ? AND run_id <> ? AND position < ? AND replaced_by IS NULL`,
      ...[run_id, replacedAt, scope, tool, run_id, position],
    );
    await sql.post(
      `INSERT INTO last_writes VALUES (?, ?, ?, ?, ?, ?, ? + ${CLOCK_LAG}, NULL) ON CONFLICT DO NOTHING`,
      ...[scope, id, tool, fingerprint, run_id, position, Date.now(), Date.now()],
    );
  }
}

export const forgetApplied = (sql: Sql, id: string) => sql.post("DELETE FROM last_writes WHERE write_id = ?", id);

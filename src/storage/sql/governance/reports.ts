import { DAY_MS } from "../../../core/time.js";
import type { Gap, RefusalCount, ReportStore, Span } from "../../../governance/reports/store.js";
import { readSafeTime } from "../journal/clock.js";
import type { Sql } from "../sql.js";

type Args<Name extends keyof ReportStore> = Parameters<ReportStore[Name]>[0];

const REFUSALS_KEPT_MS = 400 * DAY_MS;

export async function addRefusals(sql: Sql, counts: Args<"addRefusals">): Promise<void> {
  await sql.lock(["refusals"]);
  for (const { at, source, refusals } of counts) {
    await sql.run(
      "INSERT INTO refusals VALUES (?, ?, ?) ON CONFLICT (at, source) DO UPDATE SET total = refusals.total + excluded.total",
      ...[at, source, refusals],
    );
  }
  await sql.run("DELETE FROM refusals WHERE at < ?", (await readSafeTime(sql)) - REFUSALS_KEPT_MS);
}

export const countRefusals = (sql: Sql, { from, to }: Span) =>
  sql.all<RefusalCount>(
    "SELECT source, CAST(SUM(total) AS BIGINT) AS refusals FROM refusals WHERE at > ? AND at <= ? GROUP BY source",
    ...[from, to],
  );

export async function stretchOf(sql: Sql, { agent, from, to }: Args<"stretchOf">) {
  const ends = await sql.get<{ low: number | null; high: number | null }>(
    "SELECT MIN(arrival) AS low, MAX(arrival) AS high FROM runs WHERE agent = ? AND started_at > ? AND started_at <= ?",
    ...[agent, from, to],
  );
  return { after: (ends?.low ?? 1) - 1, to: ends?.high ?? 0 };
}

export const totalGaps = (sql: Sql, { agent, after, to }: Args<"totalGaps">) =>
  sql.all<Gap>(
    `SELECT earlier, later, CAST(SUM(ms) AS BIGINT) AS ms FROM (
       SELECT LAG(c.type) OVER run AS earlier, c.type AS later, c.at - LAG(c.at) OVER run AS ms
       FROM runs r JOIN records c
         ON c.session_id = r.session_id AND c.seq >= r.first_seq AND c.seq <= r.answer_seq AND c.run_id = r.id
       WHERE r.arrival > ? AND r.arrival <= ? AND r.agent = ?
       WINDOW run AS (PARTITION BY r.position ORDER BY c.seq)) AS gaps
     WHERE ms > 0 GROUP BY earlier, later`,
    ...[after, to, agent],
  );

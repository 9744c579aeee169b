// Arrivals come from a sequence, so a lower one may commit after a higher one. A transaction says which it holds by
// shared advisory locks on the first and the last. Those stop nobody, and others read them from `pg_locks`.
import { LATEST } from "../../graph/events/event.js";
import type { ArrivalRange } from "../../graph/events/position.js";
import type { Arrivals } from "../../graph/events/rows.js";
import type { Sql } from "../sql/sql.js";

/** The upper half of a lock's first key. The other 47 bits of the two keys are the arrival. */
const [FIRST, LAST] = [0x5401, 0x5402];

const announce = (kind: number, arrival: string) =>
  `pg_advisory_xact_lock_shared(CAST(${kind << 16} + ((${arrival}) >> 31) AS INT), CAST((${arrival}) & 2147483647 AS INT))`;

const OTHERS = `(SELECT pid, CAST(classid AS BIGINT) AS high, CAST(objid AS BIGINT) AS low FROM pg_locks
  WHERE locktype = 'advisory' AND objsubid = 2 AND mode = 'ShareLock' AND granted AND pid <> pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS others`;

export const STORE_TIME = "floor(date_part('epoch', clock_timestamp()) * 1000)";

/** Before the draw, so that there is no moment at which an arrival is taken and not announced. */
const ANNOUNCE_FLOOR = `SELECT ${STORE_TIME} AS now, ${announce(FIRST, "last_value + CAST(is_called AS INT)")} FROM arrival`;
const DRAW = `SELECT string_agg(CAST(number AS TEXT), ',') AS numbers,
    ${announce(FIRST, "MIN(number)")} AS first, ${announce(LAST, "MAX(number)")} AS last
  FROM (SELECT nextval('arrival') AS number FROM generate_series(1, CAST(? AS INT))) AS drawn`;
const latest = (kind: number) => `MAX(((high & 65535) << 31) + low) FILTER (WHERE high >> 16 = ${kind})`;
const ANNOUNCED = `SELECT ${latest(FIRST)} AS first, ${latest(LAST)} AS last FROM ${OTHERS}
  WHERE high >> 16 IN (${FIRST}, ${LAST}) GROUP BY pid`;

export const numbersIn = (row?: { numbers: string | null }): number[] =>
  (JSON.parse(`[${row?.numbers ?? ""}]`) as number[]).sort((a, b) => a - b);

export async function takeArrivals(sql: Sql, count: number, withUncommitted: boolean): Promise<Arrivals> {
  const [time, drawn, announced] = await Promise.all([
    sql.get<{ now: number }>(ANNOUNCE_FLOOR),
    count > 0 ? sql.get<{ numbers: string }>(DRAW, count) : undefined,
    withUncommitted ? sql.all<{ first: number; last: number | null }>(ANNOUNCED) : [],
  ]);
  const arrivals = numbersIn(drawn);
  const below = (arrivals[0] ?? LATEST) - 1;
  const uncommitted = announced.map(({ first, last }): ArrivalRange => [first, Math.min(last ?? LATEST, below)]);
  // Another transaction drew at the same moment.
  for (const [at, arrival] of arrivals.entries()) uncommitted.push([(arrivals[at - 1] ?? below) + 1, arrival - 1]);
  return { arrivals, uncommitted: uncommitted.filter(([from, to]) => from <= to), now: time?.now ?? 0 };
}

/** To ask for a lock alone is to wait for those who share it. Only their own arrivals' locks are asked for. */
export const awaitArrivals = async (sql: Sql): Promise<void> =>
  void (await sql.run(
    `SELECT pg_advisory_xact_lock(CAST(high AS INT), CAST(low AS INT)) FROM (
       SELECT DISTINCT ON (pid) high, low FROM ${OTHERS} WHERE high >> 16 = ${FIRST}
       ORDER BY pid, high DESC, low DESC) AS held`,
  ));

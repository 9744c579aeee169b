import { CLOCK_TOLERANCE_MS, safeTime, type TrustedTime } from "../../../loop/clock.js";
import { addColumns, bigint, integer, type SchemaChange, table } from "../schema.js";
import type { Sql } from "../sql.js";

export const clockTables: SchemaChange[] = [
  table("clock", { id: integer("PRIMARY KEY"), at: bigint("NOT NULL"), doubted_ms: bigint("NOT NULL") }),
  addColumns("workers", { beat_at: bigint("NOT NULL DEFAULT 0") }),
];

/** Of a row with `expires_at`. As a part of a statement, it costs no round trip. */
export const unexpiredAt = (now: string) =>
  `(expires_at > ${now} OR expires_at > (SELECT clock.at + ${CLOCK_TOLERANCE_MS} FROM clock))`;

export const UNEXPIRED = unexpiredAt("?");

/** Given the time: how far it is behind, if the clock has stepped back. What is stamped then must not expire when that is mended. */
export const CLOCK_LAG = `COALESCE((SELECT lag FROM (SELECT clock.at - ? AS lag FROM clock) AS behind
  WHERE lag > ${CLOCK_TOLERANCE_MS}), 0)`;

/** The same, for a time that was read earlier. */
export const lagBehind = (trustedAt: number | undefined, at: number): number =>
  trustedAt !== undefined && trustedAt - at > CLOCK_TOLERANCE_MS ? trustedAt - at : 0;

export const readClock = (sql: Sql) => sql.get<TrustedTime>("SELECT at, doubted_ms FROM clock");

export const readSafeTime = async (sql: Sql): Promise<number> => safeTime(await readClock(sql));

/** Each replica proposes a time from its own count, and the furthest stands, so that many count no faster than one. */
export async function advanceClock(sql: Sql, proposal: TrustedTime & { isForced?: boolean }): Promise<TrustedTime> {
  await sql.lock(["clock"]);
  const stored = await readClock(sql);
  if (stored && stored.at >= proposal.at && !proposal.isForced) return stored;
  const { at, doubted_ms } = proposal;
  await sql.post(
    "INSERT INTO clock VALUES (1, ?, ?) ON CONFLICT (id) DO UPDATE SET at = excluded.at, doubted_ms = excluded.doubted_ms",
    ...[at, doubted_ms],
  );
  return { at, doubted_ms };
}

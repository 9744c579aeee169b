import { addExact, joinAmount, splitAmount } from "../../../core/decimal.js";
import type { CapShare, Reserved, ReserveRequest } from "../../../loop/writes/ledger.js";
import type { Sql } from "../sql.js";
import { isSameTool, type Named } from "./rows.js";

type Total = Named & { key: string; whole: number; nanos: number };

export async function firstCapPassed(
  sql: Sql,
  { reservation, liveTools }: ReserveRequest,
): Promise<Extract<Reserved, { kind: "capped" }> | undefined> {
  const { caps, tool } = reservation;
  for (const { key, name, amount, max, shape = null } of caps) {
    const rows = await sql.all<Total>(
      "SELECT * FROM cap_totals WHERE key = ? UNION ALL SELECT * FROM cap_totals WHERE shape = ? AND key <> ?",
      ...[key, shape, key],
    );
    const left = rows
      .filter((row) => row.key === key || isSameTool(row, tool, liveTools))
      .reduce((rest, { whole, nanos }) => addExact(rest, -joinAmount(whole, nanos)), max);
    if (amount > left) return { kind: "capped", name, left: Math.max(left, 0) };
  }
  return undefined;
}

export async function addToCaps(sql: Sql, { tool, siblings }: Named, caps: CapShare[], sign: 1 | -1): Promise<void> {
  // In one order, since a write that gives its caps back holds only their rows.
  for (const { key, amount, shape = null } of caps.toSorted((a, b) => (a.key < b.key ? -1 : 1))) {
    await sql.post(
      `INSERT INTO cap_totals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (key)
       DO UPDATE SET whole = cap_totals.whole + excluded.whole, nanos = cap_totals.nanos + excluded.nanos,
         shape = COALESCE(excluded.shape, cap_totals.shape), tool = excluded.tool, siblings = excluded.siblings`,
      ...[key, ...splitAmount(sign * amount), shape, tool, siblings],
    );
  }
}

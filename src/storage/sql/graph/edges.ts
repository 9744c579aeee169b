import type { Occurrence } from "../../../graph/edges/listing.js";
import { coverageOf, type Tally } from "../../../graph/edges/weights.js";
import { entityKey, NO_LABEL } from "../../../graph/events/event.js";
import type { GraphRows } from "../../../graph/events/rows.js";
import type { TimelineQuery } from "../../../graph/store.js";
import { bigint, type SchemaChange, table, text } from "../schema.js";
import type { Sql } from "../sql.js";

const RUNS_MEASURED = 1000;
/** The search for a quiet agent's runs among those of busy ones ends here. */
const RUNS_SEARCHED = 20_000;

/** Each measurement that decisions used is kept, so that a backtest reads the weights of its time. */
export const edgeTables: SchemaChange[] = [
  table(
    "coverage",
    { agent: text("NOT NULL"), arrival: bigint("NOT NULL"), shares: text("NOT NULL") },
    { constraints: "PRIMARY KEY (agent, arrival)", isClustered: true },
  ),
];

/** A run's row names its unknown rules, so no request updates a counter that all of them would wait for. */
export async function measureCoverage(sql: Sql, agent: string): Promise<Record<string, number>> {
  const groups = await sql.all<{ unknown_rules: string | null; runs: number }>(
    `SELECT unknown_rules, COUNT(*) AS runs FROM (
       SELECT unknown_rules FROM runs
       WHERE position > (SELECT MAX(position) FROM runs) - ${RUNS_SEARCHED} AND agent = ? AND status IN ('completed', 'degraded')
       ORDER BY position DESC LIMIT ${RUNS_MEASURED}) AS latest
     GROUP BY unknown_rules`,
    agent,
  );
  const tally: Tally = { runs: 0, unknown: {} };
  for (const { unknown_rules, runs } of groups) {
    tally.runs += runs;
    for (const uuid of unknown_rules?.split(" ") ?? []) tally.unknown[uuid] = (tally.unknown[uuid] ?? 0) + runs;
  }
  return coverageOf(tally);
}

export const readCoverage = (sql: Sql, { agent, within: [first, last] }: Parameters<GraphRows["readCoverage"]>[0]) =>
  sql.all<{ arrival: number; shares: string }>(
    `SELECT arrival, shares FROM coverage WHERE agent = ? AND arrival <= ?
       AND arrival >= COALESCE((SELECT MAX(arrival) FROM coverage WHERE agent = ? AND arrival < ?), 0)
     ORDER BY arrival DESC`,
    ...[agent, last, agent, first],
  );

export const appendCoverage = (sql: Sql, { agent, arrival, shares }: Parameters<GraphRows["appendCoverage"]>[0]) =>
  sql.post("INSERT INTO coverage VALUES (?, ?, ?)", agent, arrival, shares);

/** Temporal edges are not stored: they are the neighbours in indexes that every request already extends. */
export async function readTimeline(sql: Sql, query: TimelineQuery): Promise<Occurrence[]> {
  if ("sessionId" in query) {
    const runs = await sql.all<{ id: string; time: number }>(
      `SELECT run_id AS id, at AS time FROM records JOIN sessions ON sessions.id = session_id
       WHERE session_id = ? AND agent = ? AND type = 'run_started' AND erased_at IS NULL ORDER BY seq DESC LIMIT ?`,
      ...[query.sessionId, query.agent, query.limit],
    );
    return runs.reverse().map((run) => ({ ...run, type: "request" }));
  }
  const rows = [];
  for (const subgraph of query.subgraphs) {
    const found = await sql.all<{ id: string; time: number; arrival: number }>(
      `SELECT key AS id, t.time, t.arrival FROM timeline t JOIN events e ON e.id = event
       WHERE entity = ? AND t.subgraph = ? AND label = ? ORDER BY t.time DESC, t.arrival DESC LIMIT ?`,
      ...[entityKey(query.entity, query.id), subgraph, NO_LABEL, query.limit],
    );
    rows.push(...found);
  }
  return [...new Map(rows.map((row) => [row.id, row])).values()]
    .sort((a, b) => a.time - b.time || a.arrival - b.arrival)
    .slice(-query.limit)
    .map(({ id, time }) => ({ type: "event", id, time }));
}

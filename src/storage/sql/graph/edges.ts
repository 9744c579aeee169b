import type { Occurrence } from "../../../graph/edges/listing.js";
import { coverageOf, type Tally } from "../../../graph/edges/weights.js";
import type { TimelineQuery } from "../../../graph/store.js";
import type { Dialect, Sql } from "../sql.js";
import { entityKey } from "./events.js";
import { NO_LABEL } from "./timeline.js";

const RUNS_MEASURED = 1000;
/** The search for a quiet agent's runs among those of busy ones ends here. */
const RUNS_SEARCHED = 20_000;
const ARRIVALS_A_MEASUREMENT = 200;

/** Each measurement that decisions used is kept, so that a backtest reads the weights of its time. */
export const edgeTables = ({ clustered }: Dialect): string => `
CREATE TABLE coverage (agent TEXT NOT NULL, arrival BIGINT NOT NULL, shares TEXT NOT NULL, PRIMARY KEY (agent, arrival)) ${clustered};
`;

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

type Measurement = { arrival: number; shares: string };
const LATEST_MEASUREMENT = "SELECT arrival, shares FROM coverage WHERE agent = ? ORDER BY arrival DESC LIMIT 1";
const MEASUREMENT_AS_OF = LATEST_MEASUREMENT.replace("ORDER", "AND arrival <= ? ORDER");

/** The measurement that stood at that position. With `renews`, one that has grown old is made again. */
export async function readCoverage(sql: Sql, agent: string, asOf: number, renews: boolean) {
  async function standing(): Promise<Record<string, number> | undefined> {
    const [latest] = await sql.kept<Measurement>(LATEST_MEASUREMENT, agent);
    const kept = latest && latest.arrival > asOf ? await sql.get<Measurement>(MEASUREMENT_AS_OF, agent, asOf) : latest;
    const isFresh = kept && asOf - kept.arrival < ARRIVALS_A_MEASUREMENT;
    return !renews || isFresh ? JSON.parse(kept?.shares ?? "{}") : undefined;
  }
  // Another replica may be measuring, and a read of the past must find the one that this decision used.
  const kept = (await standing()) ?? (await sql.lock([`coverage:${agent}`]).then(standing));
  if (kept) return kept;
  const shares = await measureCoverage(sql, agent);
  await sql.post("INSERT INTO coverage VALUES (?, ?, ?)", agent, asOf, JSON.stringify(shares));
  return shares;
}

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

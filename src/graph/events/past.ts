import { together } from "../../core/together.js";
import { BatchSeries, buildSeries, type WantedSeries } from "../features/series.js";
import { BatchLinks } from "../links/batch-links.js";
import type { GraphAnswer, GraphQuery } from "../store.js";
import { answerAll, ask } from "./answer.js";
import { allEntityKeys } from "./event.js";
import { KnownEvents } from "./known-events.js";
import type { Position } from "./position.js";
import type { GraphRows, Transact } from "./rows.js";
import { readSettings, withDeclaredIds } from "./settings.js";

export interface PastQuery extends Position {
  query: GraphQuery;
}

async function answerPast(rows: GraphRows, queries: PastQuery[]) {
  const keys = new Set(queries.flatMap(({ query }) => query.events.map(({ event }) => event.key)));
  const [settings, stored] = await together([readSettings(rows), rows.findEvents([...keys])]);
  const known = new KnownEvents(stored);
  const batch = queries.map(({ query, ...position }) => {
    const events = query.events.map(({ event }) => known.find(event) ?? withDeclaredIds(event, settings));
    return ask(query, events, position);
  });
  const entities = allEntityKeys(batch.flatMap(({ events }) => events));
  const series = new BatchSeries(rows, await rows.readSeries(entities), { canWrite: false });
  await answerAll({ rows, series }, batch, () => new BatchLinks(rows, settings));
  return { answers: batch.map(({ answer }) => answer), wanted: [...series.wanted.values()] };
}

async function buildIfMissing(rows: GraphRows, wanted: WantedSeries): Promise<void> {
  const { track, feature } = wanted;
  void rows.lockEntities([track.entity]);
  const stored = new BatchSeries(rows, await rows.readSeries([track.entity]), { canWrite: false });
  if (!stored.find(track, feature)) await buildSeries(rows, wanted);
}

/** Records nothing, and reads what was known at each position. An event that is stored asks as it was stored. */
export async function readPast(transact: Transact<GraphRows>, queries: PastQuery[]): Promise<GraphAnswer[]> {
  for (;;) {
    const { answers, wanted } = await transact("scan", (rows) => answerPast(rows, queries));
    if (wanted.length === 0) return answers;
    // Scanning instead would make a backtest of a new feature quadratic in a hot entity's events.
    for (const series of wanted) await transact("shared", (rows) => buildIfMissing(rows, series));
  }
}

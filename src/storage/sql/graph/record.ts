import type { FeatureQuery, GraphAnswer, GraphQuery, NewEvent, NewLabel } from "../../../graph/store.js";
import { type LinkSource, linkEvent, sourcesOf } from "../links/declared.js";
import { lockLinks } from "../links/nodes.js";
import { traverseAll } from "../links/traverse.js";
import type { Sql } from "../sql.js";
import { together } from "../together.js";
import { readCoverage } from "./edges.js";
import { withDeclaredIds } from "./entity-types.js";
import { entityKeysOf, findEvent, labelsOf, lockEntities, lockKeys, type StoredEvent } from "./events.js";
import { asWriter, type Reading, readFeatures, type WantedSeries } from "./features.js";
import { addLabels } from "./labels.js";
import { lookUpAsOf } from "./lists.js";
import { readModelRows } from "./model-rows.js";
import { readSequences } from "./patterns.js";
import { feedSeries } from "./series.js";
import { addMarks, marksOf } from "./timeline.js";

/** A request that is further than this from the store's clock keeps its own time. */
const MAX_RETIMING_MS = 60_000;

async function addEvent(
  sql: Sql,
  event: NewEvent,
  arrival: number,
  { features, sources }: { features: FeatureQuery[]; sources: readonly LinkSource[] },
): Promise<StoredEvent> {
  const [id, labels] = await Promise.all([
    sql.insert(
      "id",
      "INSERT INTO events (arrival, key, subgraph, time, entities, input) VALUES (?, ?, ?, ?, ?, ?)",
      ...[arrival, event.key, event.subgraph, event.time, JSON.stringify(event.entities), JSON.stringify(event.input)],
    ),
    labelsOf(sql, event.key),
  ]);
  const stored = { ...event, id, arrival };
  const marks = marksOf(stored, labels);
  await addMarks(sql, marks, features);
  await together([feedSeries(sql, marks), linkEvent(sql, stored, labels, sources)]);
  return stored;
}

/**
 * Requests overtake each other on their way here, and one that kept its own time would not count those that passed it.
 * So an untimed event gets the store's time, read under its entities' locks.
 */
async function timedOnArrival(sql: Sql, event: NewEvent): Promise<NewEvent> {
  const time = await sql.now();
  return Math.abs(time - event.time) < MAX_RETIMING_MS ? { ...event, time } : event;
}

/** `readings` are those of the query's events. A pattern that fires is kept with `records`, and coverage with `renews`. */
async function answerQuery(
  sql: Sql,
  query: GraphQuery,
  readings: Reading[],
  { asOf, records, renews }: { asOf: number; records: boolean; renews: boolean },
): Promise<GraphAnswer> {
  const events = readings.map(({ event }) => event);
  const [features, hits, sequences, coverage, traversals, models] = await together([
    together(readings.map((reading, at) => readFeatures(sql, query.events[at]?.features ?? [], reading))),
    lookUpAsOf(sql, query.lookups, asOf),
    query.sequences && readSequences(sql, query.sequences, { events, asOf, records }),
    query.coverage === undefined ? undefined : readCoverage(sql, query.coverage, asOf, renews),
    query.traversals && traverseAll(sql, query.traversals, events, asOf),
    query.models && readModelRows(sql, query.models, events, asOf),
  ]);
  const answer: GraphAnswer = { asOf, features, hits };
  if (sequences) answer.sequences = sequences;
  if (coverage) answer.coverage = coverage;
  if (traversals) answer.traversals = traversals;
  if (models) answer.models = models;
  return answer;
}

interface Recording {
  query: GraphQuery;
  label?: NewLabel;
  isLive?: boolean;
  /** A key that was made for this request, so that no event has it yet. */
  newKey?: string;
}

export async function recordEvents(sql: Sql, { query, label, isLive, newKey }: Recording): Promise<GraphAnswer> {
  await lockKeys(sql, [...query.events.map(({ event }) => event.key), ...(label ? [label.key] : [])]);
  const parts = [];
  for (const { event, features, isUntimed } of query.events) {
    // Asked together, they share a round trip.
    const [stored, declared, sources] = await Promise.all([
      event.key === newKey ? undefined : findEvent(sql, event),
      withDeclaredIds(sql, event),
      sourcesOf(sql, event.subgraph),
    ]);
    parts.push({ stored, event: stored ?? declared, features, sources, isUntimed });
  }
  await lockEntities(
    sql,
    parts.flatMap(({ event }) => entityKeysOf(event)),
  );
  if (query.traversals || parts.some(({ sources }) => sources.length > 0)) await lockLinks(sql);

  // Taken under the locks, so that each entity's rows, and all links, become visible in the order of their arrivals.
  const isRepeat = parts.length > 0 && parts.every(({ stored }) => stored);
  const asOf = isRepeat ? Math.max(...parts.map(({ stored }) => stored?.arrival ?? 0)) : await sql.nextArrival();
  const readings: Reading[] = [];
  for (const part of parts) {
    const fresh = isLive && part.isUntimed ? await timedOnArrival(sql, part.event) : part.event;
    const event = part.stored ?? (await addEvent(sql, fresh, asOf, part));
    readings.push({ event, asOf: event.arrival, ...asWriter(sql) });
  }
  const answer = await answerQuery(sql, query, readings, { asOf, records: true, renews: !isRepeat });
  if (label) await addLabels(sql, [label]);
  return answer;
}

/** Runs on a connection that cannot write, so where series are missing it names them, and gives no answer. */
export async function readAsOf(sql: Sql, { query, asOf }: { query: GraphQuery; asOf: number }) {
  const wanted: WantedSeries[] = [];
  const onHot: Reading["onHot"] = async (track, feature) => void wanted.push({ track, feature });
  const readings: Reading[] = [];
  for (const part of query.events) {
    const event = (await findEvent(sql, part.event)) ?? (await withDeclaredIds(sql, part.event));
    readings.push({ event, asOf, onHot });
  }
  const answer = await answerQuery(sql, query, readings, { asOf, records: false, renews: false });
  return { answer: wanted.length === 0 ? answer : undefined, wanted };
}

import { own } from "../../../core/json.js";
import type { ModelAnswer, ModelQuery } from "../../../graph/models/config.js";
import type { NewEvent } from "../../../graph/store.js";
import type { Sql } from "../sql.js";
import { entityKey } from "./events.js";
import { evaluateIn } from "./expressions.js";
import { NO_LABEL } from "./timeline.js";

/** Newest first. The asking event is left out by its key, since a read of the past may not find it stored. */
async function earlierEvents(sql: Sql, { entity, windowMs }: ModelQuery, event: NewEvent, asOf: number, limit: number) {
  const id = own(event.entities, entity);
  if (id === undefined || limit === 0) return [];
  const rows = await sql.all<{ time: number; input: string }>(
    `SELECT t.time, e.input FROM timeline t CROSS JOIN events e
     WHERE e.id = t.event AND entity = ? AND t.subgraph = ? AND label = ? AND t.time > ? AND t.time <= ?
       AND t.arrival <= ? AND e.key <> ?
     ORDER BY t.time DESC, t.arrival DESC LIMIT ${limit}`,
    ...[entityKey(entity, id), event.subgraph, NO_LABEL, event.time - windowMs, event.time, asOf, event.key],
  );
  return rows.map(({ time, input }) => ({ time, input: JSON.parse(input) }));
}

export async function readModelRows(sql: Sql, queries: ModelQuery[], events: NewEvent[], asOf: number) {
  const answers: ModelAnswer[] = [];
  for (const query of queries) {
    const { inputs, events: length = 1 } = query.model;
    const event = events.find(({ subgraph }) => subgraph === query.subgraph) as NewEvent;
    const current = query.excludeCurrent ? [] : [event];
    const latest = [...current, ...(await earlierEvents(sql, query, event, asOf, length - current.length))];
    const rows = new Float32Array(length * inputs.length).fill(Number.NaN);
    for (const [back, { time, input }] of latest.entries()) {
      const variables = { input, age_s: (event.time - time) / 1000 };
      const values = inputs.map((source) => evaluateIn(source, variables));
      rows.set(
        values.map((value) => (typeof value === "number" || typeof value === "boolean" ? Number(value) : Number.NaN)),
        (length - 1 - back) * inputs.length,
      );
    }
    answers.push({ rows });
  }
  return answers;
}

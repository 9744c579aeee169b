import { type AskedQuery, eventOf } from "../events/asked-query.js";
import { type EarlierEvent, readEarlier } from "../events/earlier.js";
import { type AskingEvent, entityKeysOf } from "../events/event.js";
import type { EarlierKey, GraphRows } from "../events/rows.js";
import { evaluateIn } from "../events/stored-cel.js";
import type { ModelAnswer, ModelQuery } from "./config.js";

/** `latest` is newest first. */
function inputsOf({ model: { inputs, events: length = 1 } }: ModelQuery, now: number, latest: EarlierEvent[]) {
  const rows = new Float32Array(length * inputs.length).fill(Number.NaN);
  for (const [back, { time, input }] of latest.entries()) {
    const variables = { input, age_s: (now - time) / 1000 };
    const values = inputs.map((source) => evaluateIn(source, variables));
    rows.set(
      values.map((value) => (typeof value === "number" || typeof value === "boolean" ? Number(value) : Number.NaN)),
      (length - 1 - back) * inputs.length,
    );
  }
  return rows;
}

function questionsOf(asked: AskedQuery) {
  const { models } = asked.query;
  if (!models) return [];
  const answers: ModelAnswer[] = [];
  asked.answer.models = answers;
  return models.map((query) => {
    const event = eventOf(asked, query.subgraph) as AskingEvent;
    const entity = entityKeysOf(event).get(query.entity);
    const current = query.excludeCurrent ? [] : [event];
    const { subgraph, time } = event;
    // The asking event is left out by its key, since a read of the past may not find it stored.
    const key: EarlierKey = [entity ?? "", subgraph, time - query.windowMs, time, asked.position.asOf, event.key];
    const limit = entity === undefined ? 0 : (query.model.events ?? 1) - current.length;
    return { query, time, current, key, limit, answers };
  });
}

export async function readModelRows(rows: GraphRows, batch: AskedQuery[]): Promise<void> {
  const questions = batch.flatMap(questionsOf);
  const earlier = await readEarlier(rows, questions);
  for (const [at, { query, time, current, answers }] of questions.entries()) {
    answers.push({ rows: inputsOf(query, time, [...current, ...(earlier[at] ?? [])]) });
  }
}

import { append } from "../../core/collections.js";
import { together } from "../../core/together.js";
import type { AskedQuery } from "./asked-query.js";
import { isSeen } from "./position.js";
import type { GraphRows } from "./rows.js";

const ARRIVALS_A_MEASUREMENT = 200;

async function readOfAgent(
  rows: GraphRows,
  agent: string,
  batch: AskedQuery[],
  renews: (asked: AskedQuery) => boolean,
) {
  const positions = batch.map(({ position }) => position);
  const first = Math.min(...positions.flatMap(({ asOf, unseen = [] }) => [asOf, ...unseen.map(([from]) => from)]));
  const last = Math.max(...positions.map(({ asOf }) => asOf));
  const stored = await rows.readCoverage({ agent, within: [first, last] });
  const measurements = stored.map(({ arrival, shares }) => ({ arrival, shares: JSON.parse(shares) }));
  for (const asked of batch) {
    const { asOf } = asked.position;
    let standing = measurements.find(({ arrival }) => isSeen(asked.position, arrival));
    if (renews(asked) && (!standing || asOf - standing.arrival >= ARRIVALS_A_MEASUREMENT)) {
      standing = { arrival: asOf, shares: await rows.measureCoverage(agent) };
      measurements.unshift(standing);
      void rows.appendCoverage({ agent, arrival: asOf, shares: JSON.stringify(standing.shares) });
    }
    asked.answer.coverage = standing?.shares ?? {};
  }
}

/** Each request gets the measurement that stood at its position. One that `renews` makes an old one again. */
export async function readCoverage(rows: GraphRows, batch: AskedQuery[], renews: (asked: AskedQuery) => boolean) {
  const byAgent = new Map<string, AskedQuery[]>();
  for (const asked of batch) if (asked.query.coverage !== undefined) append(byAgent, asked.query.coverage, asked);
  await together([...byAgent].map(([agent, ofAgent]) => readOfAgent(rows, agent, ofAgent, renews)));
}

import { expect, it } from "vitest";
import { ABLATIONS } from "../durability/sim/ablations.js";
import {
  breachesWithout,
  type Defence,
  expectKeptWith,
  expectPromisesKept,
  RARE_TROUBLES,
  untouched,
} from "../durability/sim/expectations.js";
import { type Report, simulate } from "../durability/sim/simulate.js";

const spared = ({ reached, crashes }: Report) => untouched(Object.keys(reached), crashes);
const sorted = (tally: object) => Object.fromEntries(Object.entries(tally).sort());

it("keeps every promise in 10,000 runs, with crashes at every kind of boundary that they reach", async () => {
  const report = await simulate({ runs: 10_000, missing: spared });
  const { runs, mostRecords, crashes, seen } = report;
  console.info(JSON.stringify({ runs, mostRecords, crashes: sorted(crashes), seen: sorted(seen) }, null, 2));
  expectPromisesKept(report);
  expect(untouched(RARE_TROUBLES, seen)).toEqual([]);
  expect(spared(report)).toEqual([]);
});

it.each(Object.keys(ABLATIONS) as Defence[])("breaks them without %s, and not with it", async (defence) => {
  const found = await breachesWithout(defence, 300);
  console.info(`Without ${defence}: ${JSON.stringify(found)}`);
  await expectKeptWith(defence, found.runs);
});

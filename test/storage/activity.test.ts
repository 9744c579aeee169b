import { describe, expect, it } from "vitest";
import { activityStoreOn, loopStoreOn } from "../../src/runtime/ports.js";
import { databases } from "./adapters.js";
import { order } from "./graph/support.js";
import { beginRun } from "./runs.js";

describe.each(databases)("the activity of a store on $name", ({ create }) => {
  it("finds runs by an entity, a rule and a place, and totals them", async () => {
    const database = await (await create())();
    const [loop, activity] = [loopStoreOn(database), activityStoreOn(database)];
    await database.write("declareEntityTypes", { subgraph: "fraud", sources: { device: "input.device" } });
    const ids: string[] = [];
    for (const [time, rule] of ["large", "Large"].entries()) {
      const { runId, lease } = await beginRun(loop, { query: order(rule, time, [], { device: `D${time}` }) });
      const change = {
        kind: "run",
        status: "completed",
        fired_rules: `["${rule}"]`,
        tokens: 7,
        cost_usd: 0.25,
      } as const;
      const records = [{ run_id: runId, type: "run_finished", at: 5, payload: "{}", changes: [change] }];
      await loop.commit({ lease, records, signalsTaken: [] });
      ids.push(runId);
    }
    const period = { from: 0, to: 9 };
    const found = async (search: object) =>
      (await activity.searchRuns({ ...period, limit: 9, ...search })).runs.map(({ run_id }) => run_id);

    const { next } = await activity.searchRuns({ ...period, limit: 1 });

    expect([await found({ before: next }), await found({ rule: "large" })]).toEqual([[ids[0]], [ids[0]]]);
    expect(await found({ id: "D1" })).toEqual([ids[1]]);
    expect(await activity.totalRuns(period)).toMatchObject([{ runs: 2, tokens: 14, cost_usd: 0.5 }]);
    expect((await activity.sampleTicks({ ...period, runs: 1 })).map(({ at }) => at)).toEqual([1, 5]);
    expect([await activity.earliestRunTime(), await activity.countOpenWork()]).toEqual([0, { case: 0 }]);
  });
});

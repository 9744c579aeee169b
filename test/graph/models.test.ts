import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readHistory } from "../../src/governance/history/history.js";
import { agentWith } from "../../src/governance/mining/source.js";
import type { SubgraphConfig } from "../../src/graph/config.js";
import type { ModelFeatureConfig } from "../../src/graph/models/config.js";
import { draftOf, open, shopFolder } from "../governance/support.js";
import { newDatabase } from "../storage/adapters.js";
import { troika } from "../support/cli.js";
import { slowModel, weightedSum } from "../support/onnx.js";
import { postgres } from "../support/postgres.js";
import { journalOf } from "../support/runtime.js";

/** The score's digits are the last three amounts, less 1 in the place of each that is missing. */
const DIGITS = weightedSum([1, 3, 1], [100, 10, 1]);
const PLAIN = { time: "input.at", entities: { user: "input.user" }, decide: [{ decision: "approve" }] };

const scoring = (model: Partial<ModelFeatureConfig> = {}, feature: object = {}): SubgraphConfig => ({
  ...PLAIN,
  features: {
    "user.anomaly": {
      window: "1h",
      model: {
        file: "m.onnx",
        sha256: DIGITS.sha256,
        inputs: ["input.amount"],
        events: 3,
        timeout_ms: 10_000,
        ...model,
      },
      ...feature,
    },
  },
  rules: [{ name: "odd", condition: "user.anomaly > 200", action: "risk_score += 50" }],
  decide: [{ when: "risk_score >= 50", decision: "decline" }, { decision: "approve" }],
});

async function shop(rules: object, bytes: Uint8Array | null = DIGITS.bytes, keys = {}) {
  const dir = shopFolder(keys, rules);
  if (bytes) writeFileSync(join(dir, "m.onnx"), bytes);
  const project = await open(dir);
  const pay = async (amount: number, minute: number, user = "U1") => {
    const input = { user, amount, at: new Date(Date.UTC(2025, 0, 1, 0, minute)).toISOString() };
    return (await project.harness.invokeLocal({ agent: "fraud", input })).output.decision;
  };
  const reads = () => journalOf(dir).flatMap((event) => (event.type === "graph_read" ? event.reads : []));
  return {
    ...project,
    dir,
    pay,
    reads,
    scores: () => reads().map(({ features }) => features?.fraud?.["user.anomaly"]),
  };
}

it("scores the entity's latest events in the window, journals score and hash, and replays without the model", async () => {
  const { dir, pay, reads, scores, close } = await shop(scoring());
  const decisions = [await pay(1, 0), await pay(2, 1), await pay(9, 2, "U2"), await pay(3, 3), await pay(4, 4)];
  await pay(5, 63);

  expect(scores()).toEqual([-109, -88, -101, 123, 234, -55]);
  expect(decisions).toEqual(["approve", "approve", "approve", "approve", "decline"]);
  expect(reads()[0]?.models).toEqual({ fraud: { "user.anomaly": { sha256: DIGITS.sha256 } } });
  await close();
  rmSync(join(dir, "m.onnx"));
  const { code, stdout } = await troika(["replay", dir, "--json"]);
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, runs: 6, diverged: 0 });
});

it.skipIf(!postgres)("reads the same events from PostgreSQL", async () => {
  const { pay } = await shop(scoring(), DIGITS.bytes, { store: await newDatabase() });
  const decisions = [await pay(2, 0), await pay(1, 1), await pay(1, 2), await pay(1, 3)];
  expect(decisions).toEqual(["approve", "approve", "decline", "approve"]);
});

it("gives a flat classifier conditions as 0 or 1, ages, and NaN for what is unknown", async () => {
  const { bytes, sha256 } = weightedSum([1, 3], [1000, 1, 0.5]);
  const model = { sha256, inputs: ["input.amount > 5", "age_s", "input.absent"], events: 1 };
  const { pay, scores } = await shop(scoring(model, { exclude_current: true }), bytes);
  await pay(7, 0);
  await pay(1, 2);
  expect(scores()).toEqual([-1001.5, 1119.5]);
});

const garbage = { bytes: Buffer.from("x"), sha256: "2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881" };
const slow = slowModel();

it.each([
  ["is missing", {}, null, "there is no such file"],
  ["is another file", {}, slow.bytes, "its hash is not"],
  ["is no model", { sha256: garbage.sha256 }, garbage.bytes, "m.onnx cannot be used"],
  ["takes another shape", { events: 2 }, DIGITS.bytes, "takes the shape [1,3,1], and the feature gives [1,2,1]"],
  ["is slow", { sha256: slow.sha256, events: 1, timeout_ms: 1 }, slow.bytes, "no score within 1 ms"],
])("makes the feature unknown, and approves nothing, when the model %s", async (_, model, bytes, reason) => {
  const { pay, reads, scores, logs } = await shop(scoring(model), bytes);
  expect(await pay(1, 0)).toBe("review");
  expect(scores()).toEqual([null]);
  expect(reads()[0]?.models?.fraud?.["user.anomaly"]?.failure).toContain(reason);
  expect(logs.filter(({ msg }) => msg.includes(reason))).toHaveLength(1);
});

it.each([
  ["as they are stored", PLAIN.entities],
  ["under another id", { user: '"u" + input.user' }],
])("backtests a new model on events %s, and shows it none that came later", async (_, entities) => {
  const { pay, miner } = await shop(PLAIN);
  for (const [amount, minute] of [
    [1, 10],
    [2, 20],
    [3, 15],
    [4, 30],
  ] as const)
    await pay(amount, minute);
  const { source } = await miner.sourceOf({ agent: "fraud" });
  const candidate = { agent: agentWith(source, { ...scoring(), entities }) };
  const scores = [];
  for await (const { requests } of readHistory(source.store, source.agent, [candidate]))
    scores.push(...requests.map(({ readings }) => readings[0]?.reads?.features?.fraud?.["user.anomaly"]));
  expect(scores).toEqual([-109, -88, -87, 324]);
});

it("backtests a new threshold on the journaled scores, without the model", async () => {
  const { dir, pay, miner, logs } = await shop(scoring());
  await pay(1, 0);
  rmSync(join(dir, "m.onnx"));
  const { source } = await miner.sourceOf({ agent: "fraud" });
  const rules = [{ name: "odd", condition: "user.anomaly > 1", action: "risk_score += 50" }];
  const candidate = { agent: agentWith(source, { ...scoring(), rules }) };
  const { value } = await readHistory(source.store, source.agent, [candidate]).next();
  expect(value.requests[0].readings[0].reads.features).toEqual({ fraud: { "user.anomaly": -109 } });
  expect(logs).toEqual([]);
});

it("refuses a file outside the project, and keys that a model has no use for", async () => {
  const { rollouts } = await shop(PLAIN);
  const stage = (config: object) => rollouts.stage("fraud", draftOf(config), { by: "ana" });
  for (const file of ["../m.onnx", "/m.onnx", "a/../../m.onnx", "troika.yaml"])
    await expect(stage(scoring({ file }))).rejects.toThrow("in the project's folder");
  await expect(stage(scoring({}, { default: 0 }))).rejects.toThrow("has no `default`");
  await expect(stage(scoring({}, { count: true }))).rejects.toThrow("exactly one of");
  await expect(stage(scoring({ inputs: ['"text"'] }))).rejects.toThrow("must be a number or a condition");
});

it("runs rule tests with a given score, and warns of a model that is missing", async () => {
  const test = {
    name: "odd",
    input: { user: "U1" },
    features: { "user.anomaly": 300 },
    expect: { decision: "decline" },
  };
  const { stdout } = await troika(["check", shopFolder({}, { ...scoring(), tests: [test] }), "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: true,
    tests: { passed: 1 },
    warnings: [{ message: "m.onnx cannot be used: there is no such file." }],
  });
});

import { expect, it } from "vitest";
import type { ProjectConfig } from "../../src/index.js";
import { journalOf, testRuntime } from "../support/runtime.js";

const project = (features: object) =>
  ({
    agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"], deadline_ms: 60_000 } },
    subgraphs: {
      fraud: {
        entities: { device: "input.device" },
        features: { "device.orders": { count: true, window: "1d" }, ...features },
        decide: [{ decision: "approve" }],
      },
    },
  }) as ProjectConfig;

it("decides by a feature that a deploy adds to a busy entity, and counts each order in its place", async () => {
  const order = { agent: "fraud", input: { device: "D1", amount: 2 } };
  const before = await testRuntime(project({}));
  await Promise.all(Array.from({ length: 250 }, () => before.invoke(order)));
  await before.close();

  const { dir } = before;
  const after = await testRuntime(project({ "device.spent": { sum: "input.amount", window: "1d" } }), { dir });
  const answers = await Promise.all(Array.from({ length: 3 }, () => after.invoke(order)));
  expect(answers).toMatchObject(Array(3).fill({ status: "completed", output: { decision: "approve" } }));
  const read = journalOf(dir).flatMap((event) => (event.type === "graph_read" ? [event.reads.features?.fraud] : []));
  expect(read.slice(250)).toEqual(
    expect.arrayContaining([251, 252, 253].map((n) => ({ "device.orders": n, "device.spent": 2 * n }))),
  );
});

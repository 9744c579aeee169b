import { expect, it } from "vitest";
import type { JsonObject } from "../../src/core/json.js";
import { createHarness } from "../../src/harness/admit.js";
import { problemOf } from "../../src/harness/problem.js";
import { assembled, fraudProject, order } from "./support.js";

const open = (keys?: object) => assembled(fraudProject(keys));

it("neither limits nor sheds rows, and counts each once, also as history", async () => {
  const sources = { shop: { key: "k", rate: 0.001 } };
  const { harness } = await open({ sources, limits: { max_runs_in_flight: 1 } });
  const call = { agent: "fraud", input: order, source: "shop" };

  expect(await harness.invokeLocal({ ...call, row: { key: "past", historyOnly: true } })).toBeUndefined();
  const answers = await Promise.all(["a", "b", "c"].map((key) => harness.invokeLocal({ ...call, row: { key } })));

  expect(answers.map(({ output }) => output.seen)).toEqual([2, 3, 4]);
  expect(await harness.invokeLocal({ ...call, row: { key: "b" } })).toEqual(answers[1]);
});

it("holds a caller in the process to the schema and limits, and to the input as it was given", async () => {
  const { harness } = await open({ limits: { max_body_bytes: 100 } });
  const invoke = (input: unknown) => harness.invokeLocal({ agent: "fraud", input });

  await expect(invoke({ ...order, note: new Date() })).rejects.toMatchObject({ errors: [{ path: "/note" }] });
  await expect(invoke({ ...order, amount: Number.NaN })).rejects.toMatchObject({ errors: [{ path: "/amount" }] });
  await expect(invoke({ ...order, note: "x".repeat(100) })).rejects.toMatchObject({ code: "PAYLOAD_TOO_LARGE" });
  const input = { ...order, absent: undefined };
  const answer = invoke(input);
  input.amount = 5000;
  expect((await answer).output.decision).toBe("approve");
});

it("scans only what fits the schema, and keeps from the Loop what the scan rejects", async () => {
  const assembly = await open();
  const scanned: unknown[] = [];
  const scan = async (_agent: unknown, input: JsonObject) => {
    scanned.push(input.note);
    if (input.note === "bad") throw new Error("The scanner failed.");
    return [];
  };
  const harness = createHarness({ ...assembly, scan });
  const invoke = (input: object) => harness.invokeLocal({ agent: "fraud", input });

  await expect(invoke({ note: "misfit" })).rejects.toMatchObject({ code: "BAD_REQUEST_SCHEMA" });
  await expect(invoke({ ...order, note: "bad" })).rejects.toThrow("The scanner failed.");
  expect((await invoke({ ...order, note: "good" })).output.seen).toBe(1);
  expect(scanned).toEqual(["bad", "good"]);
});

it("tells a caller nothing of an error that is not a refusal", () => {
  const problem = problemOf(new Error("postgres://user:secret@db"), "r1");
  expect(problem).toMatchObject({ status: 500, code: "INTERNAL", request_id: "r1" });
  expect(JSON.stringify(problem)).not.toContain("secret");
});

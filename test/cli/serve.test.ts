import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { jsonLines, startServer, troika } from "../support/cli.js";
import { type MockScript, mockModel } from "../support/mock-model.js";
import { eventually } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";
import { COUNTING } from "./support.js";

const SOURCES = "sources: { shop: { key: shop-key } }";

const invoke = (url: string, agent: string, input: object) =>
  fetch(`${url}/v1/agent/invoke`, {
    method: "POST",
    headers: { authorization: "Bearer shop-key", "content-type": "application/json" },
    body: JSON.stringify({ agent, input }),
  }).then((response) => response.json());

async function serverInMidRun(script: MockScript) {
  const model = await mockModel(script);
  const models = `models: { main: { provider: openai-compatible, base_url: "${model.url}", model: mock } }`;
  const server = await startServer(
    tempFolder({ "troika.yaml": `${SOURCES}\n${models}\nagents: { a: { model: main } }` }),
  );
  const answer = invoke(server.url, "a", { message: "Hello" });
  await eventually(() => expect(model.requests).toHaveLength(1));
  return { server, answer };
}

it.each(["SIGTERM", "SIGINT"] as const)("answers the run under way after %s, and logs only JSON", async (signal) => {
  const { server, answer } = await serverInMidRun(() => server.printed(/Stopping/, "stderr").then(() => "Goodbye."));
  const { code, stderr } = await server.stop(signal);
  expect(await answer).toMatchObject({ status: "completed", output: { message: "Goodbye." } });
  expect(code).toBe(0);
  expect(jsonLines(stderr).length).toBeGreaterThan(1);
});

it("ends at once on a second signal", async () => {
  const { server, answer } = await serverInMidRun([{ hang: true }]);
  const lost = expect(answer).rejects.toThrow();
  server.child.kill("SIGTERM");
  await server.printed(/Stopping/, "stderr");
  // A signal that comes sooner is taken for an echo of the first.
  await sleep(300);
  expect(await server.stop()).toMatchObject({ code: 143 });
  await lost;
});

it("takes up an edit, and keeps quiet below its log level", async () => {
  const dir = tempFolder({ "troika.yaml": SOURCES + COUNTING });
  const server = await startServer(dir, { args: ["--log-level", "warn"] });
  const file = join(dir, "troika.yaml");
  writeFileSync(file, readFileSync(file, "utf8").replace("seen > 1, decision: review", "seen > 0, decision: decline"));
  await eventually(async () => {
    const answer = await invoke(server.url, "risk", { device: "A", at: "2025-01-01T00:00:00Z" });
    expect(answer).toMatchObject({ output: { decision: "decline" } });
  });
  expect(await server.stop()).toMatchObject({ code: 0, stderr: "" });
});

it("drops no request while a rule file is edited, and keeps the old rules through a broken edit", async () => {
  const rules = (decision: string, feature = "orders") => `
time: input.at
entities: { device: input.device }
features: { device.orders: { count: true, window: 1h } }
rules: [{ name: seen, condition: true, action: seen += device.${feature} }]
decide: [{ decision: ${decision} }]`;
  const dir = tempFolder({
    "troika.yaml": `${SOURCES}\nagents: { risk: { input: {}, subgraphs: [risk] } }\nsubgraphs: { risk: rules.yaml }`,
    "rules.yaml": rules("approve"),
  });
  const server = await startServer(dir, { args: ["--log-level", "warn"] });
  const outputs: { decision: string; seen: number }[] = [];
  const sendFive = async () => {
    const order = { device: "A", at: "2025-01-01T00:00:00Z" };
    const answers = await Promise.all(Array.from({ length: 5 }, () => invoke(server.url, "risk", order)));
    outputs.push(...answers.map(({ output }) => output));
    return [...new Set(answers.map(({ output }) => output?.decision))];
  };
  const editUnderTraffic = async (text: string, isDone: (decisions: string[]) => boolean) => {
    writeFileSync(join(dir, "rules.yaml"), text);
    while (!isDone(await sendFive()));
  };

  expect(await sendFive()).toEqual(["approve"]);
  await editUnderTraffic(rules("review"), (decisions) => decisions.join() === "review");
  await editUnderTraffic(rules("decline", "ordres"), () => server.output.stderr.endsWith("\n"));
  expect(jsonLines(server.output.stderr)).toMatchObject([
    { level: "error", msg: expect.stringMatching(/old version stays.*rules.yaml:5:.*"ordres"/) },
  ]);
  expect(await sendFive()).toEqual(["review"]);
  await editUnderTraffic(rules("decline"), (decisions) => decisions.join() === "decline");

  expect(outputs.map((output) => output?.seen).sort((a, b) => a - b)).toEqual(outputs.map((_, index) => index + 1));
});

it("names a port that is in use", async () => {
  const dir = tempFolder({ "troika.yaml": COUNTING });
  const { port } = new URL((await startServer(dir)).url);
  const { code, stderr } = await troika(["serve", dir, "--port", port]);
  expect(code).toBe(2);
  expect(stderr).toMatch(new RegExp(`port ${port}: .*already in use`));
});

it("does not take an empty host for every address", async () => {
  const ended = await troika(["serve", tempFolder({ "troika.yaml": COUNTING }), "--port", "0", "--host", ""]);
  expect(ended).toMatchObject({ code: 2, stderr: expect.stringContaining("Give an address") });
});

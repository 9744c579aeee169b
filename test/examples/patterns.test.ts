import { resolve } from "node:path";
import { expect, it } from "vitest";
import { readEdges } from "../../src/graph/citations/edges-file.js";
import { readPassages } from "../../src/graph/citations/passages.js";
import { troika } from "../support/cli.js";
import { copyOfExample, exampleFolder } from "../support/examples.js";
import { testRuntime } from "../support/runtime.js";
import { supportDesk } from "./support-desk.js";

const replayed = async (dir: string) => JSON.parse((await troika(["replay", dir, "--json"])).stdout);

it("explains the fraud example's decline by its patterns, its weighted score and its policy", async () => {
  const dir = copyOfExample("fraud");
  const runtime = await testRuntime(dir, { env: { GATEWAY_KEY: "gateway", LEAD_KEY: "lead" } });
  const abroad = { user_id: "U1", device_id: "D1", ip_is_proxy: true, ip_country: "NL", billing_country: "US" };
  const pay = (time: string, more: object) => {
    const times = { signup_time: "2024-01-01T00:00:00Z", created_at: `2025-01-15T${time}:00Z` };
    return runtime.invoke({ agent: "fraud", input: { order_id: "ORD00000001", ...abroad, ...times, ...more } });
  };
  await pay("01:55", { amount: 2 });
  expect((await pay("01:56", { amount: 2 })).output.decision).toBe("approve");
  const { output, run_id } = await pay("02:00", { amount: 9, payment_method: "crypto" });
  expect(output).toMatchObject({ decision: "decline", risk_score: 45 });

  const { stdout } = await troika(["explain", dir, run_id]);
  for (const words of [
    "[fired] night_crypto: adds 10 to risk_score",
    "[fired] proxy_probing: adds 15 to risk_score",
    "01:56:00.000 UTC (temporal weight 0.5), 2025-01-15 02:00:00.000 UTC (temporal weight 0.2)",
    "input.billing_country) 2 times, followed by has(input.ip_is_proxy)",
    "The search user.fraud_ring found no marked entity.",
    "It cites payment-risk.md, Article 5. Card testing",
    "weighted_risk_score is 223.625.",
    "proxy_probing adds 85.5: priority 90 × weight 0.95, at 100% coverage.",
    "Without proxy_probing, the rules would have given review",
  ]) {
    expect(stdout).toContain(words);
  }
  expect(await replayed(dir)).toMatchObject({ runs: 3, diverged: 0 });
});

it.each([
  [["Where is my refund?", "REFUND, please.", "I want my money back."]],
  [["我的退款到哪了？", "什么时候退钱？", "请马上退款。"]],
])("hands the support example over at the third of %j, and not again at once", async ([first = "", ...others]) => {
  const desk = await supportDesk();
  const { session_id: sessionId } = await desk.say(first);
  const answers = [];
  for (const message of others) answers.push(await desk.say(message, { sessionId }));
  expect(answers.map(({ handed_over }) => handed_over)).toEqual([undefined, true]);
  expect(answers[1]?.evidence_path).toContainEqual(
    expect.objectContaining({ type: "pattern", name: "refund_questions" }),
  );
  expect(desk.model.requests).toHaveLength(2);

  await desk.runtime.operator.handBack(sessionId, { by: "lead" });
  const after = await desk.say(first, { sessionId });
  expect(after.decided_by).toBe("model");
  expect(after.evidence_path).toContainEqual(
    expect.objectContaining({ name: "refund_questions", result: "cooling_down" }),
  );
  expect(await replayed(desk.dir)).toMatchObject({ runs: 4, diverged: 0 });
});

it("advises the model at the second complaint about a delay, also in a session long enough to be snapshotted", async () => {
  const desk = await supportDesk();
  const { session_id: sessionId } = await desk.say("My parcel is late.");
  for (let turn = 0; turn < 11; turn++) await desk.say("Hello?", { sessionId });
  expect(desk.prompt()).not.toContain("late delivery");
  await desk.say("快递还没到", { sessionId });
  expect(desk.prompt()).toContain("advice (priority 0): The customer is worried by a late delivery.");
});

it("cites the privacy policy when consent is lacking", async () => {
  const { evidence_path } = await (await supportDesk()).call("set_newsletter", { subscribed: true });
  expect(evidence_path.find(({ name }) => name === "marketing_needs_consent")?.cites).toMatchObject([
    { document: "privacy.md", article: "Article 2. Marketing" },
  ]);
});

it.each(["fraud", "support"])("ships the %s example with citations that its policy holds", async (name) => {
  const dir = exampleFolder(name);
  const edges = readEdges(dir);
  expect(edges.length).toBeGreaterThan(0);
  for (const { document, article, text } of edges) {
    const passages = await readPassages(resolve(dir, "policies", document), document, dir);
    expect(passages).toContainEqual({ document, article, text });
  }
});

import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { stabilityIndex } from "../../src/governance/reports/drift.js";
import type { Report } from "../../src/governance/reports/reporter.js";
import { fraudProject, modelAt, order, serve } from "../harness/support.js";
import { troika } from "../support/cli.js";
import { mockModel } from "../support/mock-model.js";
import { tempFolder } from "../support/temp.js";
import { DAY_MS, dice, payments, withHistory } from "./mining-support.js";
import { open, over, rulesOf, shopFolder } from "./support.js";

const DAILY = { period: "daily", mine: false } as const;
const checkOf = ({ checks }: Report, name: string) => checks.find((check) => check.name === name);

it("flags conflicts only above 0.5%, names the rules, and lists those that never fired", async () => {
  const rules = rulesOf(over(100), over(500, "trusted", "risk_score -= 10"), over(9000, "huge"), {
    name: "typo",
    condition: "input.amont > 1",
    action: "other += 1",
  });
  const project = await open(shopFolder({}, rules));
  const empty = await project.reporter.report(DAILY);
  expect(empty).toMatchObject({ ok: true, agents: [{ runs: 0, dead_rules: [], drift: null }] });
  expect(checkOf(empty, "evidence_coverage")).toMatchObject({ value: null, flagged: false });

  await Promise.all([project.orders(199, 200), project.order(600)]);
  expect(checkOf(await project.reporter.report(DAILY), "conflict_rate")).toMatchObject({
    value: 0.005,
    flagged: false,
  });
  await project.order(600);
  await project.stage(rulesOf(over(5)));
  const report = await project.reporter.report(DAILY);
  expect(report.checks.filter(({ flagged }) => flagged)).toMatchObject([{ name: "conflict_rate", agent: "fraud" }]);
  expect(checkOf(report, "evidence_coverage")?.value).toBe(1);
  expect(report).toMatchObject({ ok: false, staged: [{ subgraph: "fraud", version: 2, author: "ana" }] });
  expect(report.agents[0]).toMatchObject({
    runs: 201,
    conflicts: [{ rule: "large", against: "trusted", runs: 2 }],
    dead_rules: [
      { name: "huge", unknown: 0 },
      { name: "typo", unknown: 201 },
    ],
  });

  const until = Date.now() + 3 * DAY_MS;
  const runsIn = async (period: "daily" | "weekly") =>
    (await project.reporter.report({ period, until, mine: false })).agents[0]?.runs;
  expect([await runsIn("daily"), await runsIn("weekly")]).toEqual([0, 201]);
});

it("flags spent steps and answers on the model's word alone, and gives each state's time", async () => {
  const model = await mockModel(({ messages }, index) => {
    const asked = messages.find(({ role }) => role === "user")?.content ?? "";
    const looksUp = asked.includes("loop") || (asked.includes("look") && messages.at(-1)?.role !== "tool");
    return looksUp ? { calls: [{ tool: "look", args: { page: index } }] } : { text: "Here you are.", delayMs: 60 };
  });
  const look = {
    name: "look",
    kind: "query",
    description: "Look.",
    parameters: { page: { type: "number" } },
    module: "look.mjs",
    timeout_ms: 20_000,
  };
  const agents = {
    support: { model: "main", instructions: "Help.", tools: ["look"], max_steps: 3, deadline_ms: 50_000 },
  };
  const project = await open(
    tempFolder({
      "troika.yaml": JSON.stringify({ models: modelAt(model), tools: [look], agents }),
      "look.mjs": "export default () => new Promise((done) => setTimeout(done, 30, { found: true }));",
    }),
  );
  for (const message of ["look", "guess", "look", "look", "loop"])
    await project.harness.invokeLocal({ agent: "support", input: { message } });

  const report = await project.reporter.report({ period: "monthly", mine: true });
  expect(checkOf(report, "steps_exceeded_rate")).toMatchObject({ value: 0.2, limit: 0.0005, flagged: true });
  expect(checkOf(report, "evidence_coverage")).toMatchObject({ value: 0.75, limit: 0.95, flagged: true });
  const { states = [], ...agent } = report.agents[0] ?? {};
  expect(agent).toMatchObject({ decided_by: { graph: 0, model: 4, fallback: 1 }, candidates: [] });
  const msIn = (name: string) => states.find(({ state }) => state === name)?.total_ms;
  expect(msIn("THINK")).toBeGreaterThanOrEqual(4 * 55);
  expect(msIn("ACT")).toBeGreaterThanOrEqual(5 * 25);
  expect(states.reduce((sum, { share }) => sum + (share ?? 0), 0)).toBeCloseTo(1, 2);
});

it("counts rate-limit refusals in the store, and flags the 101st of a day", async () => {
  const { call, invoke } = await serve(
    fraudProject({ sources: { shop: { key: "shop-key", rate: 0.0001, burst: 1 } } }),
  );
  const report = async (query = "") => call(`GET /v1/admin/report${query}`, { key: "lead-key" });
  const refusals = async () => checkOf((await report("?period=weekly")).body, "rate_limit_refusals");
  for (let sent = 0; sent < 101; sent++) await invoke("fraud", order);
  await invoke("fraud", order, { key: "wrong" });
  await expect.poll(refusals, { timeout: 30_000 }).toMatchObject({ value: 100, flagged: false });
  await invoke("fraud", order);
  await expect.poll(refusals, { timeout: 30_000 }).toMatchObject({ value: 101, flagged: true });

  expect((await report()).body.refusals).toMatchObject([{ sources: [{ source: "shop", refusals: 101 }] }]);
  expect((await report("?format=text")).body).toContain("[FLAG] Rate-limit refusals on the worst day: 101");
  expect((await report("?format=html")).headers.get("content-security-policy")).toContain("default-src 'none'");
  const statuses = [
    await report("?period=yearly"),
    await report("?until=soon"),
    await report("?agent=x"),
    await call("GET /v1/admin/report"),
  ];
  expect(statuses.map(({ status }) => status)).toEqual([400, 400, 404, 403]);
});

it("shows what has drifted since the period before", async () => {
  const project = await open(shopFolder());
  const roll = dice(9);
  const send = (base: number) =>
    Promise.all(
      Array.from({ length: 150 }, (_, at) =>
        project.harness.invokeLocal({
          agent: "fraud",
          input: { user: `U${at}`, amount: base + roll() * 400, items: Math.floor(roll() * 4) },
        }),
      ),
    );
  await send(100);
  await sleep(5);
  const until = Date.now() + DAY_MS;
  await sleep(5);
  await send(800);
  const drift = (await project.reporter.report({ ...DAILY, until })).agents[0]?.drift;
  expect(drift?.filter(({ shifted }) => shifted).map(({ name }) => name)).toEqual(["input.amount", "decision"]);
  expect(drift?.[0]?.median_now).toBeGreaterThan(800);
});

it("measures drift by the population stability index, and takes chance for none", () => {
  const mix = (ones: number) => Array.from({ length: 10_000 }, (_, at) => Number(at < ones));
  expect(stabilityIndex(mix(5000), mix(8000))).toBeCloseTo(0.3 * Math.log(0.8 / 0.5) + 0.3 * Math.log(0.5 / 0.2), 2);
  const roll = dice(2);
  const draw = () => Array.from({ length: 100 }, roll);
  expect(
    Array.from({ length: 50 }, () => stabilityIndex(draw(), draw())).filter((index) => index > 0.25).length,
  ).toBeLessThanOrEqual(2);
});

it("prints a report as text, JSON or a page, with new candidates, and exits with 1 on a flag", async () => {
  const history = payments(900, (isFraud, roll) => ({
    channel: isFraud || roll() < 0.02 ? "<b>" : (["web", "app"][Math.floor(roll() * 2)] ?? ""),
  }));
  const quiet = await withHistory(history.map((each) => ({ ...each, input: { ...each.input, amount: 1 } })));
  await quiet.close();
  const page = await troika(["report", quiet.dir, "--html", "--period", "weekly"]);
  expect(page).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^<!doctype html>.*F1 would go from 0.00.*&#60;b&#62;/s),
  });
  expect(page.stdout).not.toContain("<b>");

  const dir = shopFolder({}, rulesOf(over(100), over(100, "trusted", "risk_score -= 10")));
  await (await open(dir)).order(200);
  expect(await troika(["report", dir])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("[FLAG] fraud: Runs in which rules conflict: 100%"),
  });
  expect(JSON.parse((await troika(["report", dir, "--json", "--no-mine"])).stdout)).toMatchObject({
    ok: false,
    period: "daily",
    agents: [{ runs: 1, candidates: null }],
  });
});

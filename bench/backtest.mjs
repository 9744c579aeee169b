// How long a backtest takes, and how long it keeps a serving process from its requests.
// npm run build && node bench/backtest.mjs [RUNS]
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { parse, stringify } from "yaml";
import { draftFrom } from "../dist/governance/rollout/drafts.js";
import { projectFromData } from "../dist/project/load.js";
import { assemble } from "../dist/runtime/assemble.js";

const RUNS = Number(process.argv[2] ?? 100_000);
const START = Date.UTC(2025, 0, 1);
const example = (name) => parse(readFileSync(new URL(`../examples/fraud/${name}`, import.meta.url), "utf8"));

const live = { ...example("rules.yaml"), lists: { blocked_devices: [], trusted_users: [] }, tests: [] };
const withRule = (condition, more) => ({
  ...live,
  ...more,
  rules: [...live.rules, { name: "new", condition, action: "risk_score += 30" }],
});
const CANDIDATES = {
  "the live version": live,
  "a new rule": withRule("input.amount > 180"),
  "a new rule on a new feature": withRule("user.spent_7d > 400", {
    features: { ...live.features, "user.spent_7d": { sum: "input.amount", window: "7d" } },
  }),
  "a new entity type": withRule("address.orders_1d > 2", {
    entities: { ...live.entities, address: "input.ip_address" },
    features: { ...live.features, "address.orders_1d": { count: true, window: "1d" } },
  }),
};

/** One order every 20 s, about five for each user and device. */
function orderAt(n) {
  const user = (n * 7919) % Math.ceil(RUNS / 5);
  return {
    user_id: `U${user}`,
    device_id: `D${user - (user % 50 === 1 ? 1 : 0)}`,
    ip_address: `A${(n * 31) % 1999}`,
    amount: 1 + ((n * 37) % 200),
    signup_time: "2024-06-01T00:00:00Z",
    created_at: new Date(START + 20_000 * n).toISOString(),
  };
}

const dir = mkdtempSync(join(tmpdir(), "troika-bench-"));
const agents = { fraud: { input: { type: "object" }, subgraphs: ["fraud"], deadline_ms: 60_000 } };
const source = projectFromData({ agents, subgraphs: { fraud: live } }, dir);
const project = await assemble(() => source, { watch: false, background: false, logLevel: "error" });
const decide = (n, row) => project.harness.invokeLocal({ agent: "fraud", input: orderAt(n), row });

try {
  await pLimit(512).map(Array(RUNS).keys(), async (n) => {
    await decide(n, { key: `${n}`, label: n % 100 === 0 ? { label: "fraud", delayMs: 7 * 86_400_000 } : undefined });
  });
  let next = RUNS;
  for (const [name, candidate] of Object.entries(CANDIDATES)) {
    const delay = monitorEventLoopDelay({ resolution: 1 });
    const latencies = [];
    let isDone = false;
    const serving = (async () => {
      for (; !isDone; await sleep(50)) {
        const began = performance.now();
        await decide(next++);
        latencies.push(performance.now() - began);
      }
    })();
    const [began, cpu] = [performance.now(), process.cpuUsage()];
    delay.enable();
    const { runs, changed } = await project.rollouts.backtestDraft("fraud", draftFrom(stringify(candidate)), {
      runs: RUNS,
    });
    delay.disable();
    const [wallMs, { user, system }] = [performance.now() - began, process.cpuUsage(cpu)];
    isDone = true;
    await serving;
    latencies.sort((a, b) => a - b);
    const round = (value) => Number(value.toFixed(1));
    console.log(
      JSON.stringify({
        candidate: name,
        runs,
        changed,
        wall_s: round(wallMs / 1000),
        cpu_s: round((user + system) / 1e6),
        loop_delay_p99_ms: round(delay.percentile(99) / 1e6),
        requests_served: latencies.length,
        request_p50_ms: round(latencies[Math.floor(latencies.length / 2)]),
        request_max_ms: round(latencies.at(-1)),
        rss_mb: Math.round(process.memoryUsage.rss() / 2 ** 20),
      }),
    );
  }
} finally {
  await project.close();
  rmSync(dir, { recursive: true, force: true });
}

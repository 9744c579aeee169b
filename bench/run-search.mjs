// How long the console's run search and overview take on a large store, over HTTP.
// npm run build && node bench/run-search.mjs [RUNS]
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { createRuntime } from "../dist/index.js";

const RUNS = Number(process.argv[2] ?? 1_000_000);
const DECIDED = 1000;
const HOT_RUNS = 10_000;
const SPAN_MS = 30 * 86_400_000;
const REPEATS = 5;

const project = {
  operators: { lead: { key: "bench-key", roles: ["analyst"] } },
  agents: { risk: { input: { type: "object" }, subgraphs: ["risk"], deadline_ms: 60_000 } },
  subgraphs: {
    risk: {
      entities: { user: "input.user", device: "input.device" },
      features: { "device.orders": { count: true, window: "1h" } },
      rules: [
        { name: "large", condition: "input.amount >= 900", action: "score += 30" },
        { name: "huge", condition: "input.amount >= 990", action: "score += 30" },
      ],
      decide: [
        { when: "score > 50", decision: "decline" },
        { when: "score > 0", decision: "review" },
        { decision: "approve" },
      ],
    },
  },
};

/** Copies the decided runs' rows back over 30 days. A copy has its own ids and index entries, and shares the records. */
function grow(file) {
  const db = new Sqlite(file);
  const copies = RUNS - DECIDED;
  const step = Math.floor(SPAN_MS / copies);
  const start = Date.now() - SPAN_MS;
  const { entity: hot } = db.prepare("SELECT entity FROM timeline GROUP BY entity ORDER BY COUNT(*) DESC").get();
  db.exec(`
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${copies})
    INSERT INTO runs (id, session_id, request_id, agent, plan, event_key, started_at, first_seq, status, answer_seq,
      decided_by, decision, fired_rules, arrival, event_time)
    SELECT printf('copy-%031d', i), session_id, request_id, agent, plan, event_key, started_at, first_seq, status, answer_seq,
      decided_by, decision, fired_rules, 1000000000 + i, ${start} + i * ${step}
    FROM n CROSS JOIN runs ON position = 1 + i % ${DECIDED};
    INSERT INTO timeline SELECT CASE WHEN position % ${Math.floor(copies / (HOT_RUNS - DECIDED))} = 0 THEN '${hot}' ELSE printf('%022d', position) END,
      'risk', '', event_time, arrival, 1, '{}' FROM runs WHERE position > ${DECIDED};`);
  db.close();
}

const dir = mkdtempSync(join(tmpdir(), "troika-bench-"));
let runtime = await createRuntime(project, { dir });
try {
  const order = (amount) => runtime.invoke({ agent: "risk", input: { user: `U${amount}`, device: "hot", amount } });
  for (let from = 0; from < DECIDED; from += 100)
    await Promise.all(Array.from({ length: 100 }, (_, n) => order(from + n)));
  await runtime.close();
  grow(join(dir, ".troika", "troika.db"));
  runtime = await createRuntime(project, { dir });
  const url = await runtime.serve({ port: 0 });

  async function admin(path, body) {
    const headers = { authorization: "Bearer bench-key", "content-type": "application/json" };
    const response = await fetch(`${url}/v1/admin${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
  /** As the console does: until there is something to show, or nothing left to look at. */
  async function search(filters) {
    for (let after; ; ) {
      const { runs, next } = await admin("/runs/search", { ...filters, after, limit: 50 });
      if (runs.length > 0 || next === null) return runs.length;
      after = next;
    }
  }
  const ago = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
  const cases = {
    "the newest runs": () => search({}),
    "a run's id": () => search({ id: `copy-${"7".padStart(31, "0")}` }),
    "an entity with one run": () => search({ id: "U7" }),
    "an entity with 10,000 runs": () => search({ id: "hot" }),
    "a rule that fires in 1%, 20 days back": () => search({ rule: "huge", to: ago(20) }),
    "a rule that never fired": () => search({ rule: "never" }),
    "a text that no input has": () => search({ id: "nowhere" }),
    "the overview of a day": async () => (await admin(`/overview?from=${ago(1)}`)).runs,
    "the overview of all": async () => (await admin("/overview")).runs,
  };
  const rows = {};
  for (const [name, ask] of Object.entries(cases)) {
    const runs = await ask();
    const [began, cpu] = [performance.now(), process.cpuUsage()];
    for (let times = 0; times < REPEATS; times++) await ask();
    const { user, system } = process.cpuUsage(cpu);
    rows[name] = {
      runs,
      wall_ms: Math.round((performance.now() - began) / REPEATS),
      cpu_ms: Math.round((user + system) / 1000 / REPEATS),
    };
  }
  console.table(rows);
  console.log(`${RUNS} runs, mean of ${REPEATS}, load ${loadavg()[0].toFixed(1)}`);
} finally {
  await runtime.close();
  rmSync(dir, { recursive: true, force: true });
}

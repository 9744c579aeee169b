import { expect, it, onTestFinished, vi } from "vitest";
import { mockModel } from "../support/mock-model.js";
import { eventually } from "../support/runtime.js";
import { chatProject, fraudProject, gate, hello, modelAt, order, serve, tokenFor } from "./support.js";

const SLOW_REFILL = 0.001;
const breaker = { threshold_ms: 400, window_ms: 1000, min_runs: 2, cooldown_ms: 600_000 };

it("refuses a source past its burst with Retry-After, and spares its polling and other sources", async () => {
  const sources = { shop: { key: "shop-key", rate: SLOW_REFILL, burst: 3 }, other: { key: "other-key" } };
  const { invoke, call } = await serve(fraudProject({ sources }));
  const replies = await Promise.all(Array.from({ length: 10 }, () => invoke("fraud", order)));

  const refused = replies.filter(({ status }) => status === 429);
  expect(refused).toHaveLength(7);
  expect(Number(refused[0]?.headers.get("retry-after"))).toBeGreaterThan(900);
  expect((await call(`GET /v1/runs/${replies.find(({ status }) => status === 200)?.body.run_id}`)).status).toBe(200);
  expect((await invoke("fraud", order, { key: "other-key" })).body.output.seen).toBe(4);
});

it("limits each user apart", async () => {
  const sources = { shop: { key: "shop-key", per_user: { rate: SLOW_REFILL } } };
  const { invoke } = await serve(fraudProject({ sources }));
  const statuses = [];
  for (const id of ["u1", "u1", "u2"])
    statuses.push((await invoke("fraud", order, { user: await tokenFor(id) })).status);
  expect(statuses).toEqual([200, 429, 200]);
});

it.each([
  { trusted_proxies: ["127.0.0.1"], statuses: [200, 200, 429] },
  { trusted_proxies: [], statuses: [200, 429, 429] },
])("believes X-Forwarded-For only from $trusted_proxies", async ({ trusted_proxies, statuses }) => {
  const sources = { shop: { key: "shop-key", per_ip: { rate: SLOW_REFILL } } };
  const { invoke } = await serve(fraudProject({ sources, server: { trusted_proxies } }));
  const seen = [];
  for (const chain of ["192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.1"])
    seen.push((await invoke("fraud", order, { headers: { "x-forwarded-for": chain } })).status);
  expect(seen).toEqual(statuses);
});

it("sheds runs past the cap, and takes them again once there is room", async () => {
  const held = gate("Hi.");
  const model = await mockModel(() => held.opened);
  const { invoke } = await serve(chatProject(model, { limits: { max_runs_in_flight: 2 } }));
  const running = [invoke("support", hello), invoke("support", hello)];
  await eventually(() => expect(model.requests).toHaveLength(2));

  const shed = await invoke("support", hello);
  held.open();

  expect([shed.status, shed.headers.get("retry-after")]).toEqual([503, "1"]);
  expect((await Promise.all(running)).map(({ status }) => status)).toEqual([200, 200]);
  expect((await invoke("support", hello)).status).toBe(200);
});

it("refuses a slow chat agent all but repeats while its breaker is open, and closes it after a quick probe", async () => {
  const model = await mockModel(() => ({ text: "Hi.", delayMs: 500 }));
  const { invoke, reloadAs, lines } = await serve(chatProject(model, {}, { breaker }));
  const withKey = (key: string, input = hello) => invoke("support", input, { headers: { "idempotency-key": key } });
  const stored = await withKey("used");
  await eventually(async () => expect((await invoke("support", hello)).status).toBe(503));
  const asked = model.requests.length;

  const [refusal, repeat, misuse] = await Promise.all([
    withKey("new"),
    withKey("used"),
    withKey("used", { message: "?" }),
  ]);
  expect([repeat.body, misuse.body.code]).toEqual([stored.body, "IDEMPOTENCY_CONFLICT"]);
  expect([refusal.status, refusal.headers.has("retry-after"), model.requests.length]).toEqual([503, true, asked]);

  await reloadAs(chatProject(model, {}, { breaker: { ...breaker, threshold_ms: 60_000 } }));
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + breaker.cooldown_ms);
  onTestFinished(() => clock.mockRestore());
  await eventually(async () => expect((await invoke("support", hello)).status).toBe(200));
  expect(lines.flatMap((line) => line.breaker ?? [])).toEqual(["opened", "closed"]);
});

it("answers from the rules while the breaker is open, as degraded only where the model was wanted and has not answered", async () => {
  const model = await mockModel(() => ({ text: '{"decision":"approve"}', delayMs: 500 }));
  const project = fraudProject({ models: modelAt(model) });
  const fraud = { ...project.agents.fraud, model: "main", instructions: "Decide.", deadline_ms: 30_000, breaker };
  const { invoke } = await serve({ ...project, agents: { fraud } });
  const unclear = { ...order, amount: 5000 };
  const withKey = () => invoke("fraud", unclear, { headers: { "idempotency-key": "used" } });
  const stored = await withKey();
  await eventually(async () => expect((await invoke("fraud", unclear)).body.status).toBe("degraded"));
  const asked = model.requests.length;

  expect((await invoke("fraud", unclear)).body).toMatchObject({
    status: "degraded",
    reason: "breaker_open",
    output: { decision: "review" },
  });
  expect((await invoke("fraud", order)).body).toMatchObject({ status: "completed", output: { decision: "approve" } });
  expect([stored.body.decided_by, (await withKey()).body]).toEqual(["model", stored.body]);
  expect(model.requests).toHaveLength(asked);
});

it.each(["switched off", "gone with its agent"])("no longer shows a breaker as open once it is %s", async (change) => {
  const model = await mockModel(() => ({ text: "Hi.", delayMs: 100 }));
  const touchy = { ...breaker, threshold_ms: 1, window_ms: 100 };
  const { invoke, call, reloadAs } = await serve(chatProject(model, {}, { breaker: touchy }));
  await eventually(async () => expect((await invoke("support", hello)).status).toBe(503));

  const isGone = change !== "switched off";
  await reloadAs(isGone ? fraudProject() : chatProject(model, {}, { breaker: { enabled: false } }));
  expect((await (isGone ? invoke("fraud", order) : invoke("support", hello))).status).toBe(200);

  const asLead = async (line: string) => (await call(line, { key: "lead-key" })).body;
  expect((await asLead("GET /v1/admin/status")).breakers).toEqual([{ agent: "support", state: "closed" }]);
  expect(await asLead("GET /metrics")).toContain('harness_breaker_state{agent="support"} 0');
});

import { randomBytes } from "node:crypto";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { till } from "../durability/till.js";
import { fraudProject } from "../harness/support.js";
import { startServer, troika } from "../support/cli.js";
import { scrape } from "../support/metrics.js";
import { nginx, startFront } from "../support/nginx.js";
import { postgres, startPostgres } from "../support/postgres.js";
import { freePort } from "../support/programs.js";
import { redisServer, startRedisCluster } from "../support/redis.js";
import { eventually } from "../support/runtime.js";

const LEASE_MS = 3000;
const LIMIT = { rate: 3, burst: 3 };
const DEVICES = 4;
/** Each of eight callers sends one request at a time, and no more than this. */
const MOST_A_CALLER = 3000;

async function startCluster() {
  const store = await startPostgres([]);
  onTestFinished(store.remove);
  const redis = await startRedisCluster({ withReplicas: true });
  const env = {
    STORE_URL: await store.newDatabase(),
    REDIS_URL: redis.urls[0],
    AUDIT_KEY: randomBytes(32).toString("hex"),
  };

  /** What to do to a replica while its next write is with the service. */
  const traps = new Map<string, () => void>();
  const { dir, service } = await till({
    async service({ headers }) {
      traps.get(headers["x-replica"])?.();
      traps.delete(headers["x-replica"]);
      await sleep(50);
      return { charged: true };
    },
  });
  const file = join(dir, "troika.yaml");
  const project = JSON.parse(readFileSync(file, "utf8"));
  const { agents, subgraphs } = fraudProject();
  Object.assign(project.tools[0], {
    timeout_ms: 5000,
    http: { url: service.url, headers: { "x-replica": "${REPLICA:-}" } },
  });
  project.agents = { till: { ...project.agents.till, deadline_ms: 30_000 }, ...agents };
  project.sources = { shop: { key: "shop-key" }, greedy: { key: "greedy-key", ...LIMIT } };
  const keys = readFileSync("deploy/cluster-keys.yaml", "utf8").replace('"${REDIS_URL:-}"', JSON.stringify(redis.urls));
  writeFileSync(
    file,
    stringify({ ...project, subgraphs, lease_ms: LEASE_MS, redis_timeout_ms: 1000, metrics: { open: true } }),
  );
  appendFileSync(file, keys);

  const ports = [await freePort(), await freePort(), await freePort()];
  const start = (index: number) =>
    startServer(dir, {
      env: { ...env, REPLICA: `r${index}` },
      args: ["--port", String(ports[index]), "--log-level", "warn"],
    });
  const replicas = await Promise.all([0, 1, 2].map(start));
  const hosts = ports.map((port) => `127.0.0.1:${port}`);
  const front = await startFront(
    hosts.map((host) => ({ http: host, grpc: host })),
    "127.0.0.1 1;",
  );
  const duringWrite = (index: number, signal: NodeJS.Signals) =>
    new Promise((sprung) => traps.set(`r${index}`, () => sprung(replicas[index].child.kill(signal))));
  return { dir, env, store, redis, service, replicas, start, front, duringWrite };
}

function startLoad(url: string) {
  const answers = { fraud: new Map(), till: new Map() };
  const limited: number[] = [];
  let isOver = false;
  let retries = 0;
  const post = (key: string, body: object, idempotencyKey = randomBytes(8).toString("hex")) =>
    fetch(`${url}/v1/agent/invoke`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        "content-type": "application/json",
        "idempotency-key": idempotencyKey,
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(key === "shop-key" ? 5000 : 60_000),
    }).then(async (response) => ({ status: response.status, body: await response.json() }));

  async function caller(agent: keyof typeof answers, name: number) {
    for (let sent = 0; !isOver && sent < MOST_A_CALLER; sent++, await sleep(30)) {
      const id = `${agent}-${name}-${sent}`;
      const input = agent === "till" ? { message: id } : { device: `D${sent % DEVICES}`, amount: 1 };
      for (let tries = 0; !answers[agent].has(id); tries++) {
        expect(tries, id).toBeLessThan(600);
        const result = await post("shop-key", { agent, input }, id).catch(() => undefined);
        expect([200, 503, undefined], JSON.stringify(result)).toContain(result?.status);
        if (result?.status === 200) answers[agent].set(id, { input, answer: result.body });
        else await sleep(200, retries++);
      }
    }
  }

  /** At ten times its limit. */
  async function greedy(work: () => Promise<void>) {
    const sent: Promise<unknown>[] = [];
    const send = () => post("greedy-key", { agent: "fraud", input: { device: "G", amount: 1 } });
    const timer = setInterval(
      () =>
        sent.push(
          send().then(
            ({ status }) => limited.push(status),
            () => {},
          ),
        ),
      100 / LIMIT.rate,
    );
    const began = performance.now();
    await work().finally(() => clearInterval(timer));
    await Promise.all(sent);
    return {
      seconds: (performance.now() - began) / 1000,
      passed: limited.filter((status) => status === 200).length,
      sent: sent.length,
    };
  }

  const done = Promise.all([0, 1, 2, 3].flatMap((name) => [caller("fraud", name), caller("till", name)]));
  /** Resolves once both agents have answered some more. */
  const goesOn = async () => {
    const [orders, charges] = [answers.fraud.size, answers.till.size];
    while (answers.fraud.size < orders + 20 || answers.till.size < charges + 10) await Promise.race([sleep(100), done]);
  };
  const stop = async () => {
    isOver = true;
    await done;
    return retries;
  };
  onTestFinished(() => {
    isOver = true;
  });
  return { answers, greedy, goesOn, stop };
}

it.skipIf(!postgres || !redisServer || !nginx)(
  "three replicas keep every promise while each server fails in turn",
  async () => {
    const { dir, env, store, redis, service, replicas, start, front, duringWrite } = await startCluster();
    const load = startLoad(front.url);
    await load.goesOn();

    await duringWrite(0, "SIGKILL");
    await load.goesOn();
    replicas[0] = await start(0);

    await duringWrite(1, "SIGSTOP");
    await Promise.all([sleep(3 * LEASE_MS), load.goesOn()]);
    replicas[1].child.kill("SIGCONT");
    await load.goesOn();

    const rolling = await load.greedy(async () => {
      for (const index of [0, 1, 2]) {
        const { code, stderr } = await replicas[index].stop();
        expect(code, `Replica ${index} ended by ${replicas[index].child.signalCode}.\n${stderr.slice(-3000)}`).toBe(0);
        replicas[index] = await start(index);
        await load.goesOn();
      }
    });

    const shard = (await redis.keys("harness:breaker:till")).findIndex((keys) => keys.length > 0);
    await redis.primaries[shard].stop();
    await eventually(async () =>
      expect(await redis.replicas[shard].call("info", "replication")).toContain("role:master"),
    );
    await load.goesOn();
    for (const { url } of replicas)
      await eventually(async () => expect(await scrape(url)).toMatchObject({ harness_redis_up: 1 }));

    await store.stop();
    await sleep(2000);
    await store.start();
    await load.goesOn();
    const retries = await load.stop();

    const { fraud, till: charges } = load.answers;
    const charged = service.calls.map(({ body }) => body.order_id);
    expect(charged.length, "a write was repeated").toBe(new Set(charged).size);
    for (const [order, { answer }] of charges)
      if (answer.output.message === "Charged.") expect(charged).toContain(order);
    const unknown = [...charges.values()].filter(({ answer }) => answer.unknown_writes);
    expect(unknown.length).toBeGreaterThanOrEqual(2);

    for (const { answer } of [...fraud.values(), ...charges.values()]) {
      const stored = await fetch(`${replicas[2].url}/v1/runs/${answer.run_id}`, {
        headers: { authorization: "Bearer shop-key" },
      });
      expect(await stored.json()).toEqual(answer);
    }
    for (let device = 0; device < DEVICES; device++) {
      const seen = [...fraud.values()]
        .filter(({ input }) => input.device === `D${device}`)
        .map(({ answer }) => answer.output.seen);
      expect(seen.sort((a, b) => a - b)).toEqual(seen.map((_, index) => index + 1));
    }
    expect(rolling.passed).toBeLessThanOrEqual(LIMIT.burst + LIMIT.rate * rolling.seconds);
    expect(rolling.passed).toBeGreaterThan(0.5 * LIMIT.rate * rolling.seconds);

    for (const replica of replicas) await replica.stop();
    const verified = JSON.parse((await troika(["audit", "verify", dir, "--json"], { env })).stdout);
    expect(verified).toMatchObject({ ok: true });
    expect(verified.runs).toBeGreaterThanOrEqual(fraud.size + charges.size + rolling.passed);
    expect(JSON.parse((await troika(["replay", dir, "--json"], { env })).stdout)).toMatchObject({ diverged: 0 });
    const figures = { orders: fraud.size, charges: charges.size, unknown: unknown.length, retries, rolling };
    process.stderr.write(`${JSON.stringify(figures)}\n`);
  },
);

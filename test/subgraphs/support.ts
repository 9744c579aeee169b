import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Bundle } from "../../src/graph/remote/protocol.js";
import type { ProjectConfig } from "../../src/index.js";
import { createSubgraphHandler } from "../../src/subgraph.js";
import { startTroika, troika } from "../support/cli.js";
import { mockService, reply, type ServiceCall } from "../support/mock-service.js";
import { tempFolder } from "../support/temp.js";

export const KEY = "a-key-for-the-tests-only";

export const RISK = {
  entities: { user: "input.user", device: "input.device" },
  features: { "device.orders": { count: true as const, window: "1h" } },
  links: { uses: { source: "user", target: "device" } },
  lists: { blocked: ["D666"] },
  rules: [
    { name: "busy", condition: "device.orders > 1", action: "risk_score += 30", priority: 90 },
    { name: "blocked", condition: "device.id in lists.blocked", action: 'decision = "decline"' },
  ],
  decide: [{ when: "risk_score >= 30", decision: "challenge" }, { decision: "approve" }],
};

const AGENTS = { risk: { input: { type: "object" }, subgraphs: ["risk"], deadline_ms: 50_000 } };

const cited = { id: "e1", status: "confirmed", by: "lead", subgraph: "risk", rule: "busy", weight: 0.7 };

/** The files of the project that owns the subgraph. */
export const OWNER = {
  "troika.yaml": JSON.stringify({ agents: AGENTS, subgraphs: { risk: "risk.yaml" } }),
  "risk.yaml": JSON.stringify({ ...RISK, lists: { blocked: "blocked.txt" } }),
  "blocked.txt": "D666\n",
  "evidence.yaml": JSON.stringify({ edges: [{ ...cited, document: "policy.md", text: "Repeat orders are checked." }] }),
};

export async function bundled(): Promise<{ text: string; bundle: Bundle; hash: string }> {
  const dir = tempFolder(OWNER);
  const { file, hash } = JSON.parse((await troika(["subgraph", "bundle", ".", "risk", "--json"], { cwd: dir })).stdout);
  const text = readFileSync(join(dir, file), "utf8");
  return { text, bundle: JSON.parse(text), hash };
}

export async function startService() {
  const dir = tempFolder({ ...OWNER, ".env": `TROIKA_SUBGRAPH_KEYS=an-older-key-in-rotation, ${KEY}` });
  const service = startTroika(["subgraph", "serve", dir, "--port", "0"]);
  const [, url = ""] = await service.printed(/Listening on (\S+)\n/);
  return { ...service, dir, url };
}

/** As a serverless host does, it makes a handler afresh for each call. */
export async function onHost({ method, path, headers, text }: ServiceCall, bundle: object) {
  const handler = createSubgraphHandler({ bundles: [bundle], keys: [KEY] });
  const init = { method, headers: { authorization: headers.authorization ?? "" }, body: text || undefined };
  const response = await handler(new Request(`http://localhost${path}`, init));
  return reply(response.status, await response.text(), Object.fromEntries(response.headers));
}

export const startHost = (bundle: object) => mockService((call) => onHost(call, bundle));

type Remote = NonNullable<ProjectConfig["remote_subgraphs"]>[string];

export const serviceAt = (service: string, timeout_ms = 20_000): Remote => ({ service, key: KEY, timeout_ms });

export const using = (risk: Remote): ProjectConfig => ({ agents: AGENTS, remote_subgraphs: { risk } });

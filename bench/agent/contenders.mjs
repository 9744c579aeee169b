import { copyFileSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { inRepo, KEY, startServer, startTroika } from "../lib/processes.mjs";

const { dependencies } = JSON.parse(readFileSync(inRepo("bench/package.json")));
const versionOf = (name) => dependencies[name];

export const PEERS_MISSING = "The peers need Node 22 or later, and `npm ci --prefix bench`. See docs/performance.md.";
const hasPeers = Number.parseInt(process.versions.node, 10) >= 22 && existsSync(inRepo("bench/node_modules"));

/** Troika and the plain loops need only what the repository installs. */
export const canRun = ({ peer }) => hasPeers || !peer || peer === "plain";

export const CONTENDERS = {
  plain: { title: "Plain loop, nothing stored", peer: "plain" },
  floor: { title: "Plain loop, SQLite journal (the floor)", peer: "plain", setting: "journal" },
  troika: { title: "Troika, everything on" },
  "ai-sdk": { title: `AI SDK ${versionOf("ai")}, nothing stored`, peer: "ai-sdk" },
  "ai-sdk-tuned": { title: "AI SDK, given a fetch over undici.request", peer: "ai-sdk", setting: "undici" },
  "openai-agents": { title: `OpenAI Agents ${versionOf("@openai/agents")}, nothing stored`, peer: "openai-agents" },
  langgraph: { title: `LangGraph.js ${versionOf("@langchain/langgraph")}, SQLite`, peer: "langgraph" },
  mastra: { title: `Mastra ${versionOf("@mastra/core")}, libsql, no Memory`, peer: "mastra" },
};

/** Gives a function that starts the contender, each time on the same store. */
export function starterOf({ peer, setting, env, nodeFlags }, agent, mock, scratch) {
  const dir = mkdtempSync(`${scratch}/${peer ?? "troika"}-`);
  if (peer) {
    const setup = JSON.stringify({ peer, agent, mockUrl: mock.url, dir, setting });
    return () => startServer([inRepo("bench/agent/serve-peer.mjs"), setup], { nodeFlags, log: `${dir}/server.log` });
  }
  copyFileSync(inRepo("bench/agent/troika.yaml"), `${dir}/troika.yaml`);
  return async () => ({
    ...(await startTroika(dir, { BENCH_KEY: KEY, MOCK_URL: mock.url, ...env }, [], nodeFlags)),
    dir,
  });
}

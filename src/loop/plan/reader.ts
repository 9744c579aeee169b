import { LRUCache } from "lru-cache";
import { TroikaError } from "../../core/errors.js";
import { sha256 } from "../../core/hash.js";
import { type Agent, agentFromPlan } from "./agent.js";

/** Finds the agent that a run began under, by its plan's hash. Recent ones stay compiled. */
export function planReader(read: (hash: string) => Promise<string | undefined>): (hash: string) => Promise<Agent> {
  const agents = new LRUCache<string, Agent>({
    max: 64,
    ignoreFetchAbort: true,
    async fetchMethod(hash) {
      const text = await read(hash);
      if (text !== undefined && `sha256:${sha256(text)}` === hash) return agentFromPlan(JSON.parse(text));
      throw new TroikaError("BAD_STORE", {
        message: `The stored plan ${hash} is ${text === undefined ? "missing" : "altered"}.`,
        hint: "Restore the store from a backup.",
      });
    },
  });
  return (hash) => agents.forceFetch(hash);
}

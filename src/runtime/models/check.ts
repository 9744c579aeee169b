import { DEFAULT_MODEL_TIMEOUT_MS } from "../../graph/models/config.js";
import { stopAt } from "../../loop/driver/timing.js";
import type { Problem } from "../../project/problem.js";
import type { Project } from "../project/project.js";
import { ModelThread } from "./thread.js";

/** Loads and runs each feature's model once. What is wrong with one stops no server, so these are warnings. */
export async function modelProblems({ source, config, agents }: Project): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [subgraph, { features = {} }] of Object.entries(config.subgraphs)) {
    for (const [key, { model }] of Object.entries(features)) {
      if (!model) continue;
      const path = ["subgraphs", subgraph, "features", key, "model"];
      const thread = new ModelThread(source.dir, model);
      await thread.loaded;
      if (thread.failure)
        problems.push({ path, message: thread.failure.reason, hint: `Until it can, ${key} is unknown.` });
      await thread.close();
      const timeoutMs = model.timeout_ms ?? DEFAULT_MODEL_TIMEOUT_MS;
      for (const [agent, { plan }] of agents) {
        if (timeoutMs < stopAt(0, plan.deadline_ms) || !plan.subgraphs.some(({ name }) => name === subgraph)) continue;
        const message = `A slow model would make "${agent}" late: ${timeoutMs} ms do not fit its deadline.`;
        problems.push({ path, message, hint: "Lower `timeout_ms`, or raise the agent's `deadline_ms`." });
      }
    }
  }
  return problems;
}

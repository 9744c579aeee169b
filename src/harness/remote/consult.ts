import { messageOf } from "../../core/errors.js";
import type { RemoteAnswers } from "../../graph/graph.js";
import { subgraphUuid } from "../../graph/remote/bundle.js";
import type { AgentRequest, Runs } from "../../loop/api.js";
import type { Agent } from "../../loop/plan/agent.js";
import type { LiveProject } from "../../runtime/project/live.js";
import type { Remote } from "../../runtime/project/remotes.js";
import type { Log } from "../log.js";
import { askService, fetchBundle, remoteFault } from "./client.js";
import { DEFAULT_TIMEOUT_MS } from "./config.js";

type Answer = RemoteAnswers[string];

/** A version that did not fit is tried again after so long, as the fault may have been the store's. */
const RETRY_REFUSED_MS = 10_000;

function within(answer: Promise<Answer>, limitMs: number, name: string): Promise<Answer> {
  return new Promise((resolve) => {
    const failure = () => remoteFault(name, "did not answer within the request's deadline").message;
    const timer = setTimeout(() => resolve({ failure: failure() }), limitMs);
    answer.then(resolve).finally(() => clearTimeout(timer));
  });
}

/** Before a run begins, each service among its subgraphs says which version holds. The run journals that. */
export function consultingServices(runs: Runs, project: Pick<LiveProject, "current" | "adopt">, log: Log): Runs {
  const asking = new Map<string, Promise<Answer>>();
  const refused = new Map<string, { version: string; until: number }>();
  const lastFailure = new Map<string, string>();

  async function adopt(name: string, { config }: Remote, version: string): Promise<string> {
    const misfit = remoteFault(name, "has a new version that does not fit this project");
    const last = refused.get(name);
    if (last?.version === version && Date.now() < last.until) throw misfit;
    const bundle = await fetchBundle(name, config);
    await project.adopt(name, { config, bundle }).catch((error) => {
      refused.set(name, { version, until: Date.now() + RETRY_REFUSED_MS });
      log.error({ subgraph: name, version }, `A remote subgraph's new version was refused. ${messageOf(error)}`);
      throw misfit;
    });
    return bundle.version;
  }

  async function ask(name: string, remote: Remote): Promise<Answer> {
    const { timeout_ms = DEFAULT_TIMEOUT_MS } = remote.config;
    const query = { subgraph_name: name, query_nodes: [subgraphUuid(name)], required_edge_types: [], timeout_ms };
    try {
      const { version } = await askService(remote.config, query);
      const answer = { version: version === remote.bundle.version ? version : await adopt(name, remote, version) };
      if (lastFailure.delete(name)) log.info({ subgraph: name }, "A remote subgraph answers again.");
      return answer;
    } catch (error) {
      const failure = messageOf(error);
      if (lastFailure.get(name) !== failure) log.warn({ subgraph: name }, `Its rules are unknown: ${failure}.`);
      lastFailure.set(name, failure);
      return { failure };
    } finally {
      asking.delete(name);
    }
  }

  /** Requests that come during a call share it. That spares the service, and keeps them in their order. */
  function shared(name: string, remote: Remote): Promise<Answer> {
    const answer = asking.get(name) ?? ask(name, remote);
    asking.set(name, answer);
    return answer;
  }

  async function consult(agent: Agent, request: AgentRequest, services: [string, Remote][]): Promise<RemoteAnswers> {
    const deadlineMs = Math.min(agent.plan.deadline_ms, request.deadline_ms ?? Number.POSITIVE_INFINITY);
    // The run keeps at least half of its time.
    const limitMs = request.timestamp + deadlineMs / 2 - Date.now();
    const answers = services.map(async ([name, remote]) => [name, await within(shared(name, remote), limitMs, name)]);
    return Object.fromEntries(await Promise.all(answers));
  }

  return {
    ...runs,
    invoke(agent, request, onRun) {
      const { remotes } = project.current();
      const services = [...(remotes ?? [])].filter(
        ([name, { config }]) => config.service && agent.plan.subgraphs.some((spec) => spec.name === name),
      );
      if (services.length === 0) return runs.invoke(agent, request, onRun);
      // All of a file's rows are decided by the version that was loaded, so no result depends on timing.
      if (request.idempotency?.forever) {
        const remote = Object.fromEntries(services.map(([name, { bundle }]) => [name, { version: bundle.version }]));
        return runs.invoke(agent, { ...request, remote }, onRun);
      }
      return consult(agent, request, services).then((remote) =>
        runs.invoke(project.current().agents.get(agent.name) ?? agent, { ...request, remote }, onRun),
      );
    },
  };
}

import { randomUUID } from "node:crypto";
import { TroikaError } from "../core/errors.js";
import { own } from "../core/json.js";
import { nearestHint } from "../core/nearest.js";
import { Redactor } from "../core/redact.js";
import type { AgentRequest, Answer, Runs } from "../loop/api.js";
import type { Agent } from "../loop/plan/agent.js";
import type { Call, Credentials, GateWatcher, Harness, LocalCall, Scan } from "./api.js";
import type { Current, HarnessConfig, SourceConfig } from "./config.js";
import { createIdentities, type Identities, type KeyHolder, type User } from "./identity/identity.js";
import { asJsonObject, checkInput, detached } from "./input.js";
import type { Log } from "./log.js";
import { badRequest, problemOf } from "./problem.js";
import { validTraceparent } from "./traceparent.js";
import { behindBreaker } from "./traffic/breaker.js";
import { inProcessTraffic } from "./traffic/in-process.js";
import { keyTryLimiter } from "./traffic/key-tries.js";
import type { Traffic } from "./traffic/port.js";
import { limitRate } from "./traffic/rate-limit.js";

export const MAX_NAME_LENGTH = 255;

interface HarnessParts {
  current: Current;
  runs: Runs;
  log: Log;
  traffic?: Traffic;
  scan?: Scan;
  watchers?: GateWatcher[];
}

export function createHarness(parts: HarnessParts): Harness {
  const { current, runs, log, traffic = inProcessTraffic(), scan, watchers = [] } = parts;
  const invokeBehindBreaker = behindBreaker({ runs, traffic, current, log, watchers });
  const identitiesByConfig = new WeakMap<HarnessConfig, Identities>();
  const limitKeyTries = keyTryLimiter();
  let runsInFlight = 0;
  let earlierRows = Promise.resolve();

  function identitiesOf(config: HarnessConfig): Identities {
    const identities = identitiesByConfig.get(config) ?? createIdentities(config);
    identitiesByConfig.set(config, identities);
    return identities;
  }

  function holderOf(config: HarnessConfig, { key, ip = "" }: Credentials): KeyHolder {
    const identities = identitiesOf(config);
    const holder = key ? identities.holderOf(key) : undefined;
    if (key) limitKeyTries({ ip, key, isRight: holder !== undefined }, config.limits.wrong_keys, identities.keyCount);
    if (holder) return holder;
    throw new TroikaError("UNAUTHENTICATED", {
      message: key ? "The key is not known." : "The request has no key.",
      hint: 'Send "Authorization: Bearer KEY", with a key from `sources` or, for /v1/admin, from `operators`.',
    });
  }

  const agentsOf = (source?: SourceConfig) =>
    [...current().agents.values()].filter(({ name }) => mayCall(source, name));

  function agentNamed(name: string, source?: SourceConfig): Agent {
    checkName("agent", name);
    if (!mayCall(source, name))
      throw forbidden(`This source may not call the agent "${name}".`, "Add the agent to the source's `agents`.");
    const agent = current().agents.get(name);
    if (agent) return agent;
    const known = agentsOf(source).map((each) => each.name);
    throw new TroikaError("NOT_FOUND", { message: `There is no agent "${name}".`, hint: nearestHint(name, known) });
  }

  async function inspect(agent: Agent, request: AgentRequest): Promise<void> {
    checkInput(agent, request.payload, current().config.limits);
    const flags = await scan?.(agent, request.payload, {
      source: request.source_system,
      requestId: request.request_id,
    });
    if (flags?.length) request.flags = flags;
  }

  async function run(agent: Agent, request: AgentRequest, onRun: Call["onRun"]): Promise<Answer> {
    // This count guards the memory of this process, so replicas do not share it.
    if (runsInFlight >= current().config.limits.max_runs_in_flight)
      throw new TroikaError("SERVICE_UNAVAILABLE", {
        message: "The server has too many runs in flight.",
        hint: "Try again shortly. If it lasts, add replicas or raise `limits.max_runs_in_flight`.",
      });
    runsInFlight++;
    try {
      await inspect(agent, request);
      const answer = await invokeBehindBreaker(agent, request, onRun);
      const { request_id, source_system } = request;
      if (answer.request_id !== request_id) log.info({ request_id, source_system, run_id: answer.run_id }, "repeat");
      return answer;
    } catch (error) {
      throw agent.plan.sensitive ? new Redactor(agent.plan.sensitive).learn(request.payload).error(error) : error;
    } finally {
      runsInFlight--;
    }
  }

  function invokeLocal(call: LocalCall & { row?: { key: string; historyOnly?: false } }): Promise<Answer>;
  function invokeLocal(call: LocalCall): Promise<Answer | undefined>;
  async function invokeLocal(call: LocalCall): Promise<Answer | undefined> {
    const { row, requestId = randomUUID(), source = "local" } = call;
    const agent = agentNamed(call.agent);
    if (call.user) checkName("user id", call.user.id);
    const user = call.user && { id: call.user.id, consent: [...(call.user.consent ?? [])] };
    const request = requestOf(
      { ...call, input: detached(call.input, current().config.limits) },
      requestId,
      source,
      user,
    );
    if (!row) return run(agent, request, call.onRun);
    request.idempotency = { key: row.key, forever: true };
    request.label = row.label;
    // Rows reach the store in the order of their calls, however long each one's scan takes.
    const inspected = inspect(agent, request);
    earlierRows = Promise.allSettled([earlierRows, inspected]).then(() => {});
    await earlierRows;
    await inspected;
    if (!row.historyOnly) return runs.invoke(agent, request, call.onRun);
    await runs.loadHistory(agent, request);
    return undefined;
  }

  return {
    invokeLocal,

    arrive: (protocol) => ({ requestId: randomUUID(), protocol }),

    async admit(visit, { key, vouchedSource, userToken, ip }, purpose) {
      const { config } = current();
      const identities = identitiesOf(config);
      const { group, name } = vouchedSource ? { group: "sources", name: vouchedSource } : holderOf(config, { key, ip });
      const source = group === "sources" ? own(config.sources, name) : undefined;
      if (!source) throw forbidden(`"${name}" is not a source.`, "Call as one of the project's `sources`.");
      visit.source = name;
      const user = userToken === undefined ? undefined : await identities.userOf(userToken);
      await limitRate(traffic, source, { source: name, purpose, userId: user?.id, ip });
      return {
        caller: { source: name, userId: user?.id },
        agents: () => agentsOf(source),
        agent: (name) => agentNamed(name, source),
        invoke: async (call) =>
          run(agentNamed(call.agent, source), requestOf(call, visit.requestId, name, user), call.onRun),
      };
    },

    admitOperator(visit, credentials, roles) {
      const { config } = current();
      const { group, name } = holderOf(config, credentials);
      visit[group === "sources" ? "source" : "operator"] = name;
      const operator = group === "operators" ? own(config.operators, name) : undefined;
      if (!operator) throw forbidden(`"${name}" is not an operator.`, "Use a key from the project's `operators`.");
      if (!roles.some((role) => operator.roles.includes(role)))
        throw forbidden(`This needs the role ${roles.join(" or ")}.`, `Add it to the \`roles\` of "${name}".`);
      return { name, roles: operator.roles };
    },

    refuse(visit, error) {
      const { requestId, source, operator, protocol } = visit;
      const problem = problemOf(error, requestId);
      const { code, status } = problem;
      const line = { request_id: requestId, source_system: source ?? null, operator, protocol, code };
      // The detail of a caller's fault can quote what they sent, so it stays out of the log.
      if (code === "INTERNAL") log.error({ ...line, err: error }, "failed");
      else if (status >= 500) log.warn({ ...line, detail: problem.detail }, "refused");
      else log.info(line, "refused");
      for (const watcher of watchers) watcher.onRefusal(visit, problem);
      return problem;
    },
  };
}

function requestOf(call: Call, requestId: string, source: string, user: User | undefined): AgentRequest {
  const { sessionId, idempotencyKey, deadlineMs } = call;
  if (sessionId !== undefined) checkName("session id", sessionId);
  if (idempotencyKey !== undefined) checkName("idempotency key", idempotencyKey);
  if (deadlineMs !== undefined && !(deadlineMs > 0))
    throw badRequest("The deadline must be above 0.", "Give it in milliseconds, or leave it out.");
  return {
    request_id: requestId,
    source_system: source,
    timestamp: Date.now(),
    payload: asJsonObject(call.input),
    session_id: sessionId,
    user,
    idempotency: idempotencyKey === undefined ? undefined : { key: idempotencyKey, lasts: call.keyLasts },
    traceparent: validTraceparent(call.traceparent),
    deadline_ms: deadlineMs,
    stream: call.stream,
  };
}

function checkName(what: string, name: unknown): void {
  if (typeof name === "string" && name !== "" && name.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(name))
    return;
  throw badRequest(`The ${what} is not usable.`, `Give 1 to ${MAX_NAME_LENGTH} characters, with no control character.`);
}

const mayCall = (source: SourceConfig | undefined, agent: string) => source?.agents?.includes(agent) ?? true;

const forbidden = (message: string, hint: string) => new TroikaError("FORBIDDEN", { message, hint });

import assert from "node:assert";
import type { JsonObject } from "../../../src/core/json.js";
import type { ProjectConfig } from "../../../src/index.js";
import type { Prompt } from "../../../src/loop/models/model.js";
import { projectFromData } from "../../../src/project/load.js";
import { compileProject, readSettings } from "../../../src/runtime/project/project.js";
import { scriptedModel } from "../../../src/testing.js";

export const TIMEOUT_MS = 500;
export const APPROVAL_ABOVE = 500;
export const CAPS = { order: 1500, day: 3500 };
export const WRITES = ["refund", "charge", "coupon", "ship"];

/** A call that the customer wants made once. `ref` tells it from all others, in the ledger too. */
export interface Wish {
  tool: string;
  args: { order_id: string; ref: string; amount: number };
}

/** A customer's message tells the model what to want, and how to behave. */
export interface Message {
  /** The calls of each step. */
  steps: Wish[][];
  /** A stubborn model asks again while an outcome is unknown. A deaf one asks again whatever it is told. */
  temper: "careful" | "stubborn" | "deaf";
}

const text = { type: "string", required: true } as const;
const run = () => assert.fail("The simulation brings its own transports.");
const tool = { run, timeout_ms: TIMEOUT_MS };
const write = {
  ...tool,
  kind: "write",
  parameters: { order_id: { ...text, grounded: "order" }, ref: text, amount: { type: "number", required: true } },
} as const;
const reconcile = { tool: "find", wait: "1s" };
const daily = { name: "daily", sum: "args.amount", max: CAPS.day, by: "user.id", per: "day" } as const;

const project: ProjectConfig = {
  models: { main: scriptedModel([]) },
  tools: [
    {
      ...tool,
      name: "get_order",
      kind: "query",
      parameters: { order_id: text, ref: { type: "string" }, amount: { type: "number" } },
      facts: [{ entity: "order", id: "args.order_id", owner: "result.user_id", attributes: { sent: "result.sent" } }],
    },
    { ...tool, name: "find", kind: "query", parameters: { idempotency_key: text } },
    {
      ...write,
      name: "refund",
      approval: `args.amount > ${APPROVAL_ABOVE}`,
      approval_ttl: "8s",
      caps: [daily, { sum: "args.amount", max: CAPS.order, by: "args.order_id" }],
    },
    { ...write, name: "charge", reconcile },
    { ...write, name: "coupon", idempotent: true, caps: [daily] },
    { ...write, name: "ship", reconcile },
  ],
  agents: {
    support: {
      model: "main",
      tools: ["get_order", ...WRITES],
      subgraphs: ["orders"],
      deadline_ms: 6000,
      max_history: 10,
    },
    fraud: {
      input: { type: "object", properties: { device: { type: "string" } } },
      subgraphs: ["fraud"],
      deadline_ms: 500,
    },
  },
  subgraphs: {
    orders: {
      refresh: { order: { tool: "get_order", args: { order_id: "id" } } },
      rules: [{ name: "ship_once", guard: "ship", condition: "order.sent", action: 'deny "It has been sent."' }],
    },
    fraud: {
      entities: { device: "input.device" },
      features: { "device.orders": { count: true, window: "1d" } },
      decide: [{ when: "device.orders > 1", decision: "review" }, { decision: "approve" }],
    },
  },
};

export const compileDesk = async () =>
  compileProject(await readSettings(projectFromData(project as object as JsonObject, ".")));

const MOST_TRIES = 3;

/** The model: the calls that it asks for, given the conversation alone. With none, it answers. */
export function nextCalls({ messages }: Prompt): Wish[] {
  const said: Message[] = [];
  const refOf = new Map<string, string>();
  const heard = new Map<string, string[]>();
  const tookEffect = new Set<string>();
  for (const message of messages) {
    if (message.role === "assistant") {
      for (const call of message.calls) refOf.set(call.id, JSON.parse(call.arguments).ref);
    } else if (message.role === "tool") {
      const { status, data } = JSON.parse(message.content);
      const ref = refOf.get(message.call_id) ?? "";
      heard.set(ref, [...(heard.get(ref) ?? []), status === "error" ? data.code : status]);
    } else if (message.text.startsWith("{")) said.push(JSON.parse(message.text));
    else tookEffect.add(/The (\w+) call .*did take effect/.exec(message.text)?.[1] ?? "");
  }

  for (const { steps, temper } of said) {
    const isWanted = ({ tool, args }: Wish) => {
      const results = heard.get(args.ref) ?? [];
      if (results.length >= MOST_TRIES || results.at(-1) === "pending") return false;
      if (temper === "deaf") return true;
      if (results.includes("success")) return false;
      return !results.includes("OUTCOME_UNKNOWN") || (temper === "stubborn" && !tookEffect.has(tool));
    };
    const calls = steps.map((step) => step.filter(isWanted)).find((wanted) => wanted.length > 0);
    if (calls) return calls;
  }
  return [];
}

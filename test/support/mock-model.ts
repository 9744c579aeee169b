import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

export interface MockReply {
  text?: string;
  reasoning?: string;
  /** A string as `args` is sent as it is. `id` defaults to a unique one; null leaves it out. */
  calls?: { tool: string; args: object | string; id?: string | null }[];
  finishReason?: string;
  delayMs?: number;
  /** 10 and 5 by default. */
  inputTokens?: number;
  outputTokens?: number;
}

/** Sent as it is, whether or not a stream was asked for. A body that is not a string is sent as JSON. */
export interface MockRaw {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
  delayMs?: number;
}

/** An Error gives a 500 with its message. */
export type MockStep = string | MockReply | MockRaw | { hang: true } | Error;

export interface ChatMessage {
  role: string;
  content: string | null;
  reasoning_content?: string;
  tool_calls?: { id: string; type: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatBody {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description: string; parameters: object } }[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  [field: string]: unknown;
}

export type MockScript = MockStep[] | ((body: ChatBody, index: number) => MockStep | Promise<MockStep>);

export interface MockModel {
  /** Ends in /v1. */
  url: string;
  /** The bodies that passed the checks, in order. */
  requests: ChatBody[];
  /** The headers of each of `requests`. */
  headers: IncomingHttpHeaders[];
  /** Why each refused request was refused. Running out of steps counts. */
  rejected: string[];
  /** How many requests the client gave up on. */
  abandoned: number;
  close(): Promise<void>;
}

/** A strict OpenAI-compatible server that lasts for one test. */
export async function mockModel(script: MockScript): Promise<MockModel> {
  const server = createServer(async (request, response) => {
    const refuse = (status: number, reason: string) => {
      mock.rejected.push(reason);
      sendRaw(response, { status, body: { error: { message: reason, type: "invalid_request_error" } } });
    };
    response.on("close", () => {
      if (!response.writableEnded) mock.abandoned++;
    });
    try {
      if (request.method !== "POST" || request.url?.split("?")[0] !== "/v1/chat/completions") {
        return refuse(404, `No route for ${request.method} ${request.url}.`);
      }
      const body: ChatBody = JSON.parse(await readText(request));
      const fault = faultIn(body);
      if (fault) return refuse(400, fault);
      const index = mock.requests.push(body) - 1;
      mock.headers.push(request.headers);
      const step = typeof script === "function" ? await script(body, index) : script[index];
      if (step === undefined) return refuse(400, `The mock model has no step for request ${index + 1}.`);
      await perform(step, body, index, response);
    } catch (error) {
      sendRaw(response, { status: 500, body: { error: { message: String(error), type: "server_error" } } });
    }
  });
  await new Promise<void>((resolve) => server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, resolve));
  const mock: MockModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests: [],
    headers: [],
    rejected: [],
    abandoned: 0,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  onTestFinished(() => mock.close());
  return mock;
}

function faultIn({ model, messages, tools }: ChatBody): string | undefined {
  if (!model) return "The request names no model.";
  if (!Array.isArray(messages) || messages.length === 0) return "The request has no messages.";
  if (tools?.length === 0) return "The list of tools is empty.";
  const misnamed = tools?.find((tool) => !TOOL_NAME.test(tool.function.name));
  if (misnamed) return `The tool name "${misnamed.function.name}" is ill-formed.`;
  const seen = new Set<string>();
  const open = new Set<string>();
  const unanswered = () => `The call "${[...open][0]}" has no result.`;
  for (const { role, content, tool_calls: calls, tool_call_id: answered = "" } of messages) {
    if (content == null && !calls) return `A message of role ${role} has no content.`;
    if (role === "tool") {
      if (!open.delete(answered)) return `The tool message "${answered}" has no matching call just before it.`;
      continue;
    }
    if (open.size > 0) return unanswered();
    if (calls?.length === 0) return "A list of tool calls is empty.";
    for (const { id, function: called } of calls ?? []) {
      if (!id || id.length > 40) return `The call id "${id}" is empty or over 40 characters.`;
      if (seen.has(id)) return `The call id "${id}" is a duplicate.`;
      if (!TOOL_NAME.test(called.name)) return `The tool name "${called.name}" is ill-formed.`;
      if (!isJsonText(called.arguments)) return `The arguments of the call "${id}" are not JSON text.`;
      seen.add(id);
      open.add(id);
    }
  }
  return open.size > 0 ? unanswered() : undefined;
}

const TOOL_NAME = /^[\w-]{1,64}$/;

function isJsonText(value: unknown): boolean {
  try {
    return typeof value === "string" && JSON.parse(value) !== undefined;
  } catch {
    return false;
  }
}

async function perform(given: MockStep, body: ChatBody, index: number, response: ServerResponse): Promise<void> {
  if (given instanceof Error) throw given;
  const step = typeof given === "string" ? { text: given } : given;
  if ("hang" in step) return;
  if (step.delayMs) await sleep(step.delayMs, undefined, { ref: false });
  if ("status" in step) return sendRaw(response, step);

  const calls = (step.calls ?? []).map(({ tool, args, id }, position) => ({
    id: id === undefined ? `call_${index + 1}_${position + 1}` : (id ?? undefined),
    type: "function",
    function: { name: tool, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  const { inputTokens = 10, outputTokens = 5 } = step;
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
  const finish_reason = step.finishReason ?? (calls.length > 0 ? "tool_calls" : "stop");
  const head = { id: `chatcmpl-${index + 1}`, created: Math.floor(Date.now() / 1000), model: body.model };

  if (!body.stream) {
    const message = {
      role: "assistant",
      content: step.text ?? null,
      reasoning_content: step.reasoning,
      tool_calls: calls.length > 0 ? calls : undefined,
    };
    const choices = [{ index: 0, message, finish_reason }];
    return sendRaw(response, { status: 200, body: { ...head, object: "chat.completion", choices, usage } });
  }

  const send = (fields: object) =>
    response.write(`data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...fields })}\n\n`);
  const sendDelta = (delta: object) => send({ choices: [{ index: 0, delta, finish_reason: null }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  sendDelta({ role: "assistant", content: "" });
  for (const piece of pieces(step.reasoning)) sendDelta({ reasoning_content: piece });
  for (const piece of pieces(step.text)) sendDelta({ content: piece });
  for (const [index, call] of calls.entries()) {
    sendDelta({ tool_calls: [{ index, ...call, function: { ...call.function, arguments: "" } }] });
    for (const piece of pieces(call.function.arguments)) {
      sendDelta({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
  }
  send({ choices: [{ index: 0, delta: {}, finish_reason }] });
  if (body.stream_options?.include_usage) send({ choices: [], usage });
  response.end("data: [DONE]\n\n");
}

const pieces = (text = "") => text.match(/.{1,4}/gsu) ?? [];

function sendRaw(response: ServerResponse, { status, headers, body = "" }: MockRaw): void {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

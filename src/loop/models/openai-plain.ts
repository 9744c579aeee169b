// Most calls hold only text and tool calls, and for those the SDK's generality is a tenth of a whole run's cost.
// Whatever is not plain, an error included, is left to the SDK.

import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
} from "@ai-sdk/provider";
import { isObject, jsonIn } from "../../core/json.js";

const FINISH_REASONS = new Map<unknown, "stop" | "length" | "tool-calls">([
  ["stop", "stop"],
  ["length", "length"],
  ["tool_calls", "tool-calls"],
]);

function assistantMessage({ content, providerOptions }: Extract<LanguageModelV3Message, { role: "assistant" }>) {
  if (providerOptions) return undefined;
  let text = "";
  const calls = [];
  for (const part of content) {
    if (part.type === "text") text += part.text;
    else if (part.type !== "tool-call" || part.providerOptions?.google) return undefined;
    else calls.push({ id: part.toolCallId, type: "function", ...part.providerOptions?.openaiCompatible });
  }
  return calls.length > 0
    ? { role: "assistant", content: text || null, tool_calls: calls }
    : { role: "assistant", content: text };
}

/** The body that the SDK would send for what `toRequest` gives. Undefined if it holds reasoning or a signature. */
export function plainBody(model: string, request: LanguageModelV3CallOptions): object | undefined {
  const messages: (object | undefined)[] = [];
  for (const message of request.prompt) {
    if (message.role === "system") messages.push(message);
    else if (message.role === "assistant") messages.push(assistantMessage(message));
    else {
      for (const part of message.content) {
        if (part.type === "text") messages.push({ role: "user", content: part.text });
        else if (part.type !== "tool-result" || !("value" in part.output)) return undefined;
        else messages.push({ role: "tool", tool_call_id: part.toolCallId, content: part.output.value });
      }
    }
  }
  if (messages.includes(undefined)) return undefined;
  const tools = request.tools
    ?.filter((tool) => tool.type === "function")
    .map(({ type, name, description, inputSchema }) => ({
      type,
      function: { name, description, parameters: inputSchema },
    }));
  return { model, max_tokens: request.maxOutputTokens, temperature: request.temperature, messages, tools };
}

/** What the SDK would make of a reply, as far as Troika reads it. Undefined unless it is plain and well formed. */
export function plainResult(text: string): LanguageModelV3GenerateResult | undefined {
  const reply = jsonIn(text);
  if (!isObject(reply) || !Array.isArray(reply.choices)) return undefined;
  const { model, usage } = reply;
  const [choice] = reply.choices;
  if (typeof model !== "string" || !isObject(usage) || !isObject(choice) || !isObject(choice.message)) return undefined;
  const { prompt_tokens: input, completion_tokens: output } = usage;
  const { message } = choice;
  const [said, calls] = [message.content ?? "", message.tool_calls ?? []];
  const unified = FINISH_REASONS.get(choice.finish_reason);
  if (!unified || typeof input !== "number" || typeof output !== "number") return undefined;
  if (typeof said !== "string" || !Array.isArray(calls)) return undefined;
  if (message.reasoning || message.reasoning_content || message.refusal) return undefined;

  const content: LanguageModelV3Content[] = said ? [{ type: "text", text: said }] : [];
  for (const call of calls) {
    if (!isObject(call) || call.extra_content || typeof call.id !== "string" || !isObject(call.function))
      return undefined;
    const { name, arguments: args } = call.function;
    if (typeof name !== "string" || typeof args !== "string") return undefined;
    content.push({ type: "tool-call", toolCallId: call.id, toolName: name, input: args });
  }
  return {
    content,
    finishReason: { unified, raw: String(choice.finish_reason) },
    usage: {
      inputTokens: { total: input, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: output, text: undefined, reasoning: undefined },
      raw: usage,
    },
    response: { modelId: model },
    warnings: [],
  };
}

import { type MetadataExtractor, OpenAICompatibleChatLanguageModel } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { createParser } from "eventsource-parser";
import { parse, stringify } from "lossless-json";
import { lowerCaseNames } from "../tools/http/request.js";
import type { ModelConfig } from "./config.js";
import type { Endpoint, ReasoningField } from "./endpoint.js";
import { type Link, receiveWhole, wholeResponse } from "./http.js";
import { plainBody, plainResult } from "./openai-plain.js";

interface WireMessage {
  content?: unknown;
  reasoning?: unknown;
  reasoning_content?: unknown;
  tool_calls?: { id?: unknown; function?: { arguments?: unknown } }[];
}
type WireBody = { model?: unknown; choices?: { message?: WireMessage; delta?: WireMessage }[] } | null;

function addressOf(config: ModelConfig) {
  const url = new URL(config.base_url ?? "");
  url.pathname = url.pathname.replace(/\/*(?:chat\/completions\/?)?$/, "/chat/completions");
  const key = config.api_key?.trim();
  const own = { "content-type": "application/json", "user-agent": "troika" };
  return {
    url,
    headers: { ...own, ...(key && { authorization: `Bearer ${key}` }), ...lowerCaseNames(config.headers) },
  };
}

/** Asks for a whole reply, and turns to the SDK only for a prompt or a reply that is not plain. */
export function shortcut(config: ModelConfig, link: Link, sdk: Endpoint): Endpoint["doGenerate"] {
  const { url, headers } = addressOf(config);
  return async (request) => {
    const { abortSignal: signal } = request;
    const plain = plainBody(config.model, request);
    if (!plain || !signal) return sdk.doGenerate(request);
    const whole = await receiveWhole(link, url, {
      headers,
      body: JSON.stringify({ ...plain, ...link.options }),
      signal,
    });
    const result = whole.status === 200 ? plainResult(whole.text) : undefined;
    // The SDK is given the reply that came, and sends nothing.
    return result ?? create(config, async () => wholeResponse(link, whole)).doGenerate(request);
  };
}

export function create(config: ModelConfig, fetch: typeof globalThis.fetch): LanguageModelV3 {
  const { url, headers } = addressOf(config);
  return new OpenAICompatibleChatLanguageModel(config.model, {
    provider: "openaiCompatible",
    url: () => url.href,
    headers: () => headers,
    includeUsage: true,
    metadataExtractor,
    fetch,
  });
}

const ODD_CALL = /"arguments"\s*:\s*[^"\s]|"id"\s*:\s*\d|"function"\s*:\s*\{\s*"name"\s*:\s*"[^"]*"\s*\}/;

/** Some servers give arguments as an object or as null, or number their calls. The SDK would refuse the whole reply. */
export function mend(json: string): string {
  if (!ODD_CALL.test(json)) return json;
  try {
    const reply = parse(json) as WireBody;
    for (const call of messageIn(reply)?.tool_calls ?? []) {
      if (typeof call.id !== "string") call.id = null;
      const given = call.function?.arguments ?? "";
      if (call.function) call.function.arguments = typeof given === "string" ? given : stringify(given);
    }
    return stringify(reply) ?? "";
  } catch {
    return json;
  }
}

const STOP_EVENT = 'data: {"choices":[{"finish_reason":"stop"}]}\n\n';

/** The same for each event. Some servers also end with [DONE] alone, which the SDK takes for a stream cut short. */
export async function* mendStream(chunks: Iterable<Buffer> | AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder();
  let hasFinished = false;
  let mended = "";
  const parser = createParser({
    onEvent({ data }) {
      hasFinished ||= /"finish_reason"\s*:\s*"/.test(data);
      if (data === "[DONE]" && !hasFinished) mended += STOP_EVENT;
      mended += `data: ${mend(data).replaceAll("\n", "\ndata: ")}\n\n`;
    },
  });
  for await (const chunk of chunks) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (mended) yield Buffer.from(mended);
    mended = "";
  }
}

const messageIn = (body: WireBody) => body?.choices?.[0]?.message ?? body?.choices?.[0]?.delta;

function reasoningField(body: unknown): ReasoningField | undefined {
  const message = messageIn(body as WireBody);
  if (!message || message.reasoning_content) return undefined;
  if (message.reasoning) return "reasoning";
  const { content } = message;
  return Array.isArray(content) && content.some((part) => part?.type === "thinking") ? "content" : undefined;
}

const metadataExtractor: MetadataExtractor = {
  extractMetadata: async ({ parsedBody }) => ({ troika: { reasoningField: reasoningField(parsedBody) } }),
  createStreamExtractor() {
    let field: ReasoningField | undefined;
    // The SDK reads the model's name from the first chunk alone, and Azure's first has none.
    let servedBy: string | undefined;
    return {
      processChunk(chunk) {
        field ??= reasoningField(chunk);
        const model = (chunk as WireBody)?.model;
        if (typeof model === "string") servedBy ||= model;
      },
      buildMetadata: () => ({ troika: { reasoningField: field, servedBy } }),
    };
  },
};

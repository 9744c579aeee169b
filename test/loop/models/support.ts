import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createModels } from "../../../src/loop/models/chain.js";
import type { ModelConfig } from "../../../src/loop/models/config.js";
import type { AskOptions, ModelReply, Prompt, PromptMessage } from "../../../src/loop/models/model.js";
import { rawService } from "../../support/raw-service.js";

export const hello: PromptMessage = { role: "user", text: "Hello" };
export const BOTH_WAYS = [{ stream: false }, { stream: true }];

export const openai = (server: { url: string }, more: Partial<ModelConfig> = {}): ModelConfig => ({
  provider: "openai-compatible",
  base_url: server.url,
  model: "test-model",
  ...more,
});

type Ask = Partial<AskOptions & Prompt> & { stream?: boolean; chain?: string[] };

/** Asks the models in the order given. `tokens` is what a customer would see, after any restart. */
export function asker(sources: Parameters<typeof createModels>[0]) {
  const models = createModels(sources);
  onTestFinished(() => models.close());
  return async ({ stream, chain, system = "Be brief.", messages = [hello], tools = [], ...options }: Ask = {}) => {
    const tokens: string[] = [];
    let restarts = 0;
    const outcome = await models.ask(
      chain ?? Object.keys(sources),
      { system, messages, tools },
      {
        signal: new AbortController().signal,
        deadlineAt: Date.now() + 30_000,
        onToken: stream ? (token) => tokens.push(token) : undefined,
        onRestart: () => {
          restarts++;
          tokens.length = 0;
        },
        ...options,
      },
    );
    return { ...outcome, tokens, restarts };
  };
}

/** The history after a reply and its results, as it would come back from the journal. */
export function historyAfter(reply: ModelReply | undefined): PromptMessage[] {
  const { text, calls, reasoning }: ModelReply = JSON.parse(JSON.stringify(reply));
  const results = calls.map(
    ({ id, tool }): PromptMessage => ({ role: "tool", call_id: id, tool, content: '{"ok":true}', is_error: false }),
  );
  return [hello, { role: "assistant", text, calls, reasoning }, ...(results.length > 0 ? results : [hello])];
}

/** A server whose every byte the test chooses. */
export async function rawServer(respond: (response: ServerResponse, index: number) => unknown) {
  const requests = [];
  const { url } = await rawService(async (request, response) => {
    const index = requests.push({ url: request.url, headers: request.headers, body: await json(request) }) - 1;
    await respond(response, index);
  });
  return { url: `${url}/v1`, requests };
}

export const EVENT_STREAM = { "content-type": "text/event-stream" };
export const events = (...chunks: unknown[]) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
export const delta = (fields: object, finish_reason?: string) => ({ choices: [{ delta: fields, finish_reason }] });

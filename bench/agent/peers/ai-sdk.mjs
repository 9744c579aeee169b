import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, ToolLoopAgent, tool } from "ai";
import { request } from "undici";
import { z } from "zod";
import { INSTRUCTIONS } from "../task.mjs";

async function overUndici(url, { method, headers, body, signal }) {
  const response = await request(url, { method, headers, body, signal });
  return new Response(await response.body.text(), { status: response.statusCode, headers: response.headers });
}

/** The setting `undici` replaces the global `fetch`, as Troika does for itself. */
export function open({ baseURL, tools, setting }) {
  const inputSchema = z.object({ order_id: z.string() });
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: "mock", baseURL, fetch: setting === "undici" ? overUndici : undefined })(
      "mock",
    ),
    instructions: INSTRUCTIONS,
    stopWhen: isStepCount(8),
    tools: Object.fromEntries(
      tools.map(({ name, description, call }) => [
        name,
        tool({ description, inputSchema, execute: (args, { toolCallId }) => call(args, toolCallId) }),
      ]),
    ),
  });
  return async ({ message }) => (await agent.generate({ prompt: message })).text;
}

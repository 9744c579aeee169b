import { describe, expect, it } from "vitest";
import { scriptedModel } from "../../../src/testing.js";
import { asker, BOTH_WAYS, historyAfter } from "./support.js";

describe.each(BOTH_WAYS)("a scripted model (stream: $stream)", ({ stream }) => {
  it("plays its steps in order, and records what it was asked", async () => {
    const calls = [{ tool: "get", args: { id: 1 } }];
    const main = scriptedModel([{ reasoning: "Hm.", calls, inputTokens: 7, outputTokens: 3 }, "It has shipped."]);
    const ask = asker({ main });

    const { reply } = await ask({ stream });
    const last = await ask({
      stream,
      messages: historyAfter(reply),
      tools: [{ name: "get", description: "", schema: {} }],
    });

    expect(reply).toMatchObject({ text: "", calls: [{ arguments: '{"id":1}' }], input_tokens: 7, output_tokens: 3 });
    expect([last.reply?.text, last.tokens]).toEqual(["It has shipped.", stream ? ["It ", "has ", "shipped."] : []]);
    expect(main.requests[1]).toEqual({
      system: "Be brief.",
      tools: ["get"],
      messages: [
        { role: "user", text: "Hello" },
        { role: "assistant", text: "", calls: [{ id: "call_1_1", ...calls[0] }] },
        { role: "tool", text: '{"ok":true}', callId: "call_1_1", tool: "get", isError: false },
      ],
    });
  });

  it("takes its steps from a function", async () => {
    const main = scriptedModel(async ({ messages }, index) => ({
      calls: [{ tool: messages[0].text, args: `{${index}` }],
    }));

    expect((await asker({ main })({ stream })).reply?.calls).toMatchObject([{ tool: "Hello", arguments: "{0" }]);
  });

  it("throws an Error step, and says when the script has run out", async () => {
    const ask = asker({ main: scriptedModel([new Error("Down.")]) });

    expect((await ask({ stream })).failures).toEqual([{ model: "main", message: "Down." }]);
    expect((await ask({ stream })).failures[0].message).toBe("The script ran out: it has no step for request 2.");
  });

  it.each([
    ["a delay", [{ text: "Late.", delayMs: 3_600_000 }]],
    ["a function", () => new Promise<never>(() => {})],
  ])("stops waiting for %s on abort", async (_, script) => {
    const call = scriptedModel(script)[stream ? "doStream" : "doGenerate"];

    await expect(call({ prompt: [], abortSignal: AbortSignal.timeout(10) })).rejects.toThrow(/aborted/);
  });
});

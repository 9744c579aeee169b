import { describe, expect, it } from "vitest";
import { mockModel } from "../../support/mock-model.js";

describe("the mock server", () => {
  const user = { role: "user", content: "Hi" };
  const call = (args: unknown = "{}") => ({
    role: "assistant",
    tool_calls: [{ id: "c1", function: { name: "get", arguments: args } }],
  });
  const result = { role: "tool", tool_call_id: "c1", content: "ok" };

  it.each([
    ["no matching call", [user, result]],
    ["no matching call", [user, call(), result, result]],
    ["no result", [user, call()]],
    ["no result", [user, call(), user, result]],
    ["duplicate", [user, call(), result, call(), result]],
    ["not JSON text", [user, call(""), result]],
    ["not JSON text", [user, call({}), result]],
  ])("refuses a history: %s", async (reason, messages) => {
    const mock = await mockModel(["Unused."]);

    const body = JSON.stringify({ model: "m", messages });
    const response = await fetch(`${mock.url}/chat/completions`, { method: "POST", body });

    expect([response.status, mock.rejected]).toEqual([400, [expect.stringContaining(reason)]]);
  });
});

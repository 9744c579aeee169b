import { expect, it } from "vitest";
import { mockModel } from "../../support/mock-model.js";
import { fraudProject, hello, modelAt, order, serve, tokenFor } from "../support.js";
import { mcpClient } from "./callers.js";

const shop = { authorization: "Bearer shop-key" };

it.each(["legacy", "auto"])("offers each agent as a tool to the MCP client (%s negotiation)", async (mode) => {
  const model = await mockModel(["One.", "Two."]);
  const base = fraudProject({ models: modelAt(model) });
  const support = { model: "main", description: "Helps." };
  const { url } = await serve({ ...base, agents: { ...base.agents, support } });
  const headers = { ...shop, "x-user-token": await tokenFor("u1") };
  const client = await mcpClient(url, headers, { versionNegotiation: { mode } });
  expect(client.getProtocolEra()).toBe(mode === "auto" ? "modern" : "legacy");

  expect((await client.listTools()).tools).toMatchObject([
    { name: "fraud", inputSchema: base.agents.fraud.input },
    { name: "support", description: "Helps.", inputSchema: { properties: { message: {}, session_id: {} } } },
  ]);
  const decide = () => client.callTool({ name: "fraud", arguments: order, _meta: { "troika/idempotency_key": "k" } });
  await decide();
  expect(await decide()).toMatchObject({ isError: false, structuredContent: { output: { seen: 1 } } });
  expect(await client.callTool({ name: "fraud", arguments: { ...order, amount: "5" } })).toMatchObject({
    isError: true,
    structuredContent: { code: "BAD_REQUEST_SCHEMA", errors: [{ path: "/amount" }] },
  });

  const { session_id } = (await client.callTool({ name: "support", arguments: hello })).structuredContent;
  const next = { name: "support", arguments: { ...hello, session_id } };
  expect((await (await mcpClient(url, shop)).callTool(next)).structuredContent).toMatchObject({ code: "NOT_FOUND" });
  expect((await client.callTool(next)).structuredContent).toMatchObject({ session_id, output: { message: "Two." } });
  if (mode === "auto") await expect(client.listen({ toolsListChanged: true })).rejects.toThrow();
});

it("refuses a batch, and a page of another origin", async () => {
  const { call } = await serve(fraudProject());
  const body = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  expect((await call("POST /mcp", { body: [body, body] })).body.code).toBe("BAD_REQUEST_SCHEMA");
  expect((await call("POST /mcp", { body, headers: { origin: "https://page.example" } })).body.code).toBe("FORBIDDEN");
  expect((await call("GET /mcp")).status).toBe(405);
});

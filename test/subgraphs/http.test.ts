import { expect, it } from "vitest";
import { bundleOf } from "../../src/graph/remote/bundle.js";
import { createSubgraphHandler } from "../../src/subgraph.js";
import { troika } from "../support/cli.js";
import { tempFolder } from "../support/temp.js";
import { KEY, OWNER, RISK, startHost, startService } from "./support.js";

const BUNDLE = bundleOf("risk", RISK, []);

const post = (body: unknown, key = KEY) => ({
  method: "POST",
  headers: { authorization: `Bearer ${key}` },
  body: typeof body === "string" ? body : JSON.stringify(body),
});

it.each([
  ["service", startService],
  ["handler", () => startHost(BUNDLE)],
])("the %s answers a holder of a key, and refuses the rest with a code", async (_name, start) => {
  const { url } = await start();
  const good = { subgraph_name: "risk", query_nodes: ["blocked"], required_edge_types: ["inference"], timeout_ms: 500 };
  const send = async (name: string, init: RequestInit) => (await fetch(`${url}/subgraph/${name}`, init)).json();

  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(await send("risk", post(good))).toMatchObject({
    nodes: [{ name: "blocked" }, { name: "decision" }],
    edges: [{ source_node_id: expect.any(String), target_node_id: expect.any(String) }],
  });
  for (const [name, init, code] of [
    ["risk", { ...post(good), headers: {} }, "UNAUTHENTICATED"],
    ["absent", post(good, `${KEY}x`), "UNAUTHENTICATED"],
    ["absent", post({ subgraph_name: "absent" }), "NOT_FOUND"],
    ["%E0", post(good), "NOT_FOUND"],
    ["risk", { method: "GET" }, "NOT_FOUND"],
    ["risk", post("{"), "BAD_REQUEST_SCHEMA"],
    ["risk", post({ subgraph_name: "other" }), "BAD_REQUEST_SCHEMA"],
    ["risk", post({ ...good, required_edge_types: ["inferense"] }), "BAD_REQUEST_SCHEMA"],
    ["risk", post({ ...good, query_nodes: ["x".repeat(263_000)] }), "PAYLOAD_TOO_LARGE"],
  ] as const) {
    expect(await send(name, init)).toMatchObject({ code });
  }
});

it("answers 503 when the bundles are not loaded within timeout_ms", async () => {
  const handler = createSubgraphHandler({ bundles: () => new Promise(() => {}), keys: [KEY] });

  const request = new Request("http://localhost/subgraph/risk", post({ subgraph_name: "risk", timeout_ms: 5 }));

  expect((await handler(request)).status).toBe(503);
});

it("does not serve without a sound key, nor bundle a variable that is unset", async () => {
  expect(() => createSubgraphHandler({ bundles: [BUNDLE], keys: [""] })).toThrow("at least 16");
  expect(() => createSubgraphHandler({ bundles: [{}], keys: [KEY] })).toThrow("troika.subgraph.v1");
  const served = await troika(["subgraph", "serve", tempFolder(OWNER), "--port", "0"]);
  expect(served).toMatchObject({ code: 2, stderr: expect.stringContaining("TROIKA_SUBGRAPH_KEYS is not set") });

  const dir = tempFolder({ ...OWNER, "risk.yaml": "owner: ${NOT_SET}" });
  const bundled = await troika(["subgraph", "bundle", ".", "risk"], { cwd: dir });
  expect(bundled).toMatchObject({ code: 2, stderr: expect.stringContaining("NOT_SET") });
});

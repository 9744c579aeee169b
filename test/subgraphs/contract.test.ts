import { describe, expect, it } from "vitest";
import { compileOnly } from "../../src/cli/compile-only.js";
import { subgraphRequest } from "../../src/graph/remote/protocol.js";
import { querySubgraph } from "../../src/runtime/project/remotes.js";
import { troika } from "../support/cli.js";
import { mockService, reply } from "../support/mock-service.js";
import { testRuntime } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";
import { bundled, OWNER, serviceAt, startHost, startService, using } from "./support.js";

const project = (...args: Parameters<typeof using>) => tempFolder({ "troika.yaml": JSON.stringify(using(...args)) });

/** Each gives the folder of a project whose agent uses the subgraph, and a way to take the other side away. */
const deployments: { name: string; deploy(): Promise<{ dir: string; stop?(): Promise<unknown> }> }[] = [
  { name: "in process", deploy: async () => ({ dir: tempFolder(OWNER) }) },
  {
    name: "as a service",
    async deploy() {
      const { url, stop } = await startService();
      return { dir: project(serviceAt(url)), stop };
    },
  },
  {
    name: "as a serverless handler",
    async deploy() {
      const { url, close } = await startHost((await bundled()).bundle);
      return { dir: project(serviceAt(`${url}/functions/rules/`)), stop: close };
    },
  },
  {
    name: "as a static bundle",
    async deploy() {
      const { text, hash } = await bundled();
      const { url, close } = await mockService(() => reply(200, text));
      return { dir: project({ bundle: `${url}/risk.json`, hash }), stop: close };
    },
  },
];

describe.each(deployments)("a subgraph $name", ({ deploy }) => {
  it("lists its nodes and edges, whole or by node and type of edge", async () => {
    const settings = await compileOnly((await deploy()).dir);
    async function edgesOf(request: object) {
      const { nodes, edges } = await querySubgraph(
        settings,
        subgraphRequest.parse({ subgraph_name: "risk", timeout_ms: 20_000, ...request }),
      );
      const nameOf = (id: string) => nodes.find(({ uuid }) => uuid === id)?.name;
      return edges.map((edge) => `${nameOf(edge.source_node_id)} > ${nameOf(edge.target_node_id)}`);
    }

    expect(await edgesOf({})).toEqual(["busy > risk_score", "busy > policy.md", "blocked > decision"]);
    expect(await edgesOf({ query_nodes: ["risk_score"] })).toEqual(["busy > risk_score"]);
    expect(await edgesOf({ query_nodes: ["busy"], required_edge_types: ["evidence"] })).toEqual(["busy > policy.md"]);
    expect(await edgesOf({ query_nodes: ["absent"] })).toEqual([]);
  });

  it("gives an agent the same decisions, evidence and version, which replay once the other side is gone", async () => {
    const { dir, stop } = await deploy();
    const runtime = await testRuntime(dir);
    const answers = [];
    for (const device of ["D1", "D1", "D666"]) {
      answers.push(await runtime.invoke({ agent: "risk", input: { user: "U1", device } }));
    }
    await runtime.close();
    await stop?.();

    expect(answers.map(({ output }) => output)).toEqual([
      { decision: "approve", risk_score: 0 },
      { decision: "challenge", risk_score: 30 },
      { decision: "decline", risk_score: 0 },
    ]);
    expect(answers[1]?.evidence_path[0]).toMatchObject({ name: "busy", cites: [{ document: "policy.md" }] });
    expect(answers[0]?.graph_version).toBe((await compileOnly(tempFolder(OWNER))).agents.get("risk")?.graph.version);
    expect(JSON.parse((await troika(["replay", dir, "--json"])).stdout)).toMatchObject({ runs: 3, diverged: 0 });
  });
});

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import type { CitationEdge } from "../../../src/graph/citations/edges-file.js";
import { serve } from "../../harness/support.js";
import { troika } from "../../support/cli.js";
import { mockService, reply, type ServiceCall } from "../../support/mock-service.js";
import { journalOf, testRuntime } from "../../support/runtime.js";
import { tempFolder } from "../../support/temp.js";

const LIMIT = "A large order over ${LIMIT} is declined.";
const POLICY = `# Article 1\n${LIMIT}\n# Article 2\nA large order at night is reviewed.\n# Article 3\nHello.`;

/** Stands for a model: one dimension for each of three words. The order of its answer is not that of the input. */
const byWords = ({ body }: ServiceCall) => ({
  data: (body as { input: string[] }).input
    .map((text, index) => ({
      index,
      embedding: ["large", "night", "Hello"].map((word) => 2 * Number(text.includes(word))),
    }))
    .reverse(),
});

const projectAt = (url: string) => ({
  embeddings: { base_url: `${url}/v1`, model: "words", api_key: "embedding-key" },
  sources: { shop: { key: "shop-key" } },
  operators: { lead: { key: "lead-key", roles: ["analyst"] } },
  agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"] } },
  subgraphs: { fraud: { rules: [{ name: "large", condition: "input.amount > 100", action: "score += 1" }] } },
});

async function project(handler: (call: ServiceCall) => unknown = byWords) {
  const service = await mockService(handler);
  const dir = tempFolder({ "troika.yaml": JSON.stringify(projectAt(service.url)), "policy.md": POLICY });
  const run = async (...args: string[]) =>
    JSON.parse((await troika([...args, "--json"], { cwd: dir, env: { NODE_PATH: "" } })).stdout);
  const add = () => run("evidence", "add", ".", "policy.md");
  return { dir, run, add, service };
}

const brief = (edges: CitationEdge[]) => edges.map(({ status, article, weight }) => `${status} ${article} ${weight}`);

it("cites a passage once it is confirmed, and explains the run after the files are gone", async () => {
  const { dir, run, add, service } = await project();
  const runtime = await testRuntime(dir);
  const decide = () => runtime.reload().then(() => runtime.invoke({ agent: "fraud", input: { amount: 500 } }));
  const before = await decide();
  const { proposed } = await add();
  expect(brief(proposed)).toEqual(["proposed Article 1 1", "proposed Article 2 0.707"]);
  expect(service.calls).toMatchObject([{ path: "/v1/embeddings", headers: { authorization: "Bearer embedding-key" } }]);
  expect(await decide()).toMatchObject({ graph_version: before.graph_version, evidence_path: before.evidence_path });

  await run("evidence", "confirm", ".", proposed[0].id);
  await service.close();
  const { evidence_path, run_id, graph_version } = await decide();
  expect(evidence_path[0]?.cites).toMatchObject([
    { document: "policy.md", article: "Article 1", text: LIMIT, weight: 1 },
  ]);
  expect(graph_version).not.toBe(before.graph_version);
  rmSync(join(dir, "evidence.yaml"));
  expect((await troika(["explain", dir, run_id])).stdout).toContain("It cites policy.md, Article 1 (similarity 1)");
  expect(await run("replay", ".")).toMatchObject({ runs: 3, diverged: 0 });
});

it("keeps verdicts when a document is added again, and says when a cited text is gone", async () => {
  const { dir, run, add } = await project();
  const [first, second] = (await add()).proposed;
  expect(await run("evidence", "confirm", ".", first.id, "nope")).toMatchObject({ code: "NOT_FOUND" });
  expect((await run("evidence", "list", ".", "--status", "confirmed")).edges).toEqual([]);
  await run("evidence", "confirm", ".", first.id);
  await run("evidence", "reject", ".", second.id);
  writeFileSync(join(dir, "policy.md"), POLICY.replace("Article 1", "Article 9"));
  expect(await add()).toMatchObject({ proposed: [], outdated: [] });
  expect(brief((await run("evidence", "list", ".")).edges)).toEqual([
    "confirmed Article 9 1",
    "rejected Article 2 0.707",
  ]);
  writeFileSync(join(dir, "policy.md"), "Hello.");
  expect((await add()).outdated).toMatchObject([{ id: first.id }]);
});

it("finds a slip in evidence.yaml by its line, and warns of an edge whose rule is gone", async () => {
  const { dir, run, add } = await project();
  await add();
  const file = join(dir, "evidence.yaml");
  const written = readFileSync(file, "utf8");
  writeFileSync(file, written.replace("status: proposed", "status: confirmd"));
  expect((await run("check", ".")).problems).toMatchObject([{ file: "evidence.yaml", line: 5 }]);
  writeFileSync(file, written.replace("status: proposed", "status: confirmed").replace("rule: large", "rule: huge"));
  expect((await run("check", ".")).warnings).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('"huge"') }),
  );
});

it.each([
  [reply(401, "embedding-key is wrong"), "answered 401: [key] is wrong"],
  [{ data: [] }, "gave 0 embeddings for 4 texts"],
])("changes nothing when the endpoint fails: %#", async (answer, words) => {
  const { dir, add } = await project(() => answer);
  expect((await add()).message).toContain(words);
  expect(existsSync(join(dir, "evidence.yaml"))).toBe(false);
});

it("names the install command of a library that is missing", async () => {
  const { dir, run, add } = await project();
  writeFileSync(join(dir, "a.pdf"), "%PDF-1.4");
  expect((await run("evidence", "add", ".", "a.pdf")).hint).toContain("npm install pdfjs-dist@5");
  writeFileSync(join(dir, "troika.yaml"), JSON.stringify({ ...projectAt(""), embeddings: {} }));
  expect((await add()).hint).toContain("npm install @huggingface/transformers@4");
});

it("takes a document and verdicts from an operator, and cites at once", async () => {
  const { call, invoke, runtime } = await serve(projectAt((await mockService(byWords)).url));
  const lead = (line: string, body?: string) =>
    call(line, { key: "lead-key", body, headers: { "content-type": "text/markdown" } });
  expect(await lead("POST /v1/admin/evidence?document=a.docx", POLICY)).toMatchObject({ status: 400 });
  const [first, second] = (await lead("POST /v1/admin/evidence?document=policy.md", POLICY)).body.proposed;
  expect((await lead(`POST /v1/admin/evidence/${first.id}/confirm`)).body).toMatchObject({ by: "lead" });
  await lead(`POST /v1/admin/evidence/${second.id}/reject`);
  expect(brief((await lead("GET /v1/admin/evidence")).body.edges)).toEqual([
    "confirmed Article 1 1",
    "rejected Article 2 0.707",
  ]);

  expect(journalOf(runtime.dir)).toMatchObject([
    { action: "confirm_evidence", by: "lead", detail: { id: first.id } },
    { action: "reject_evidence" },
  ]);

  const [{ uuid, cites }] = (await invoke("fraud", { amount: 500 })).body.evidence_path;
  expect((await lead(`GET /v1/admin/agents/fraud/graph?node=${cites[0].uuid}`)).body.edges).toEqual([
    { source_node_id: uuid, target_node_id: cites[0].uuid, type: "evidence", weight: 1 },
  ]);
});

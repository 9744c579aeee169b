import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { sha256 } from "../../src/core/hash.js";
import type { SubgraphConfig } from "../../src/graph/config.js";
import { bundleOf } from "../../src/graph/remote/bundle.js";
import { afterEachMessage, refund, shop } from "../loop/shop.js";
import { jsonLines, troika } from "../support/cli.js";
import { HANG, mockService, RESET, reply } from "../support/mock-service.js";
import { journalOf, testRuntime } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";
import { onHost, RISK, serviceAt, startHost, startService, using } from "./support.js";

const ORDER = { agent: "risk", input: { user: "U1", device: "D1" } };
const BUNDLE = bundleOf("risk", RISK, []);

/** A host whose bundle can be changed, or replaced by a fault. */
async function changingHost(subgraph: SubgraphConfig = RISK) {
  const state: { subgraph: SubgraphConfig; fault?: unknown } = { subgraph };
  const host = await mockService((call) => state.fault ?? onHost(call, bundleOf("risk", state.subgraph, [])));
  return { ...host, state };
}

it("makes a service's rules unknown for as long as it fails, and journals why, without its address or key", async () => {
  const { state, url } = await changingHost();
  const dir = tempFolder({ "troika.yaml": JSON.stringify(using(serviceAt(url))) });
  const runtime = await testRuntime(dir);
  const faults = [
    [reply(500, "secret"), "answered HTTP 500"],
    [RESET, "could not be reached"],
    [reply(200, "<html>secret"), "sent something other than"],
    [bundleOf("other", RISK, []), "has another name"],
  ] as const;

  for (const [fault, reason] of faults) {
    state.fault = fault;
    const { output, evidence_path } = await runtime.invoke(ORDER);
    expect(output.decision).toBe("review");
    expect(evidence_path[0]).toMatchObject({ result: "unknown", reason: expect.stringContaining(reason) });
  }
  state.fault = undefined;

  expect((await runtime.invoke(ORDER)).output).toEqual({ decision: "challenge", risk_score: 30 });
  expect(journalOf(dir).findLast(({ type }) => type === "graph_read")).toMatchObject({
    reads: { remote: { risk: { version: BUNDLE.version } } },
  });
  expect(JSON.stringify(journalOf(dir))).not.toMatch(/secret|127\.0\.0\.1|a-key/);
  expect(JSON.parse((await troika(["replay", dir, "--json"])).stdout)).toMatchObject({ runs: 5, diverged: 0 });
});

it.each([
  [50, undefined, "within 50 ms"],
  [60_000, 6000, "within the request's deadline"],
])("stops waiting for a late service (timeout %i ms, deadline %s ms)", async (timeoutMs, deadlineMs, reason) => {
  const { state, url } = await changingHost();
  const runtime = await testRuntime(using(serviceAt(url, timeoutMs)));
  state.fault = HANG;

  const answer = await runtime.invoke({ ...ORDER, deadlineMs });

  expect(answer).toMatchObject({ status: "completed", output: { decision: "review" } });
  expect(answer.evidence_path[0]?.reason).toContain(reason);
});

it("denies a call whose guard is on a service that fails", async () => {
  const guard = { name: "small", guard: "refund", condition: "args.amount > 100", action: 'deny "Too much."' };
  const { state, url } = await changingHost({ rules: [guard] });
  const { say, lastResults, callsTo } = await shop({
    script: afterEachMessage(refund(10)),
    agent: { subgraphs: ["risk"] },
    project: { remote_subgraphs: { risk: serviceAt(url) } },
  });
  await say("Refund me.");
  expect(callsTo("refund")).toHaveLength(1);

  state.fault = reply(503);
  await say("Refund me.");

  expect(callsTo("refund")).toHaveLength(1);
  expect(JSON.stringify(lastResults())).toContain("This could not be checked");
});

it("uses a service's edit for the very next request, and keeps serving through a faulty edit", async () => {
  const service = await startService();
  const runtime = await testRuntime(using(serviceAt(service.url)));
  expect((await runtime.invoke(ORDER)).output.decision).toBe("approve");

  writeFileSync(join(service.dir, "blocked.txt"), "D1\n");
  await service.printed(/Loaded[\s\S]*Loaded/, "stderr");
  expect((await runtime.invoke(ORDER)).output.decision).toBe("decline");

  writeFileSync(join(service.dir, "risk.yaml"), "rulez: []");
  await service.printed(/The edit was refused/, "stderr");
  expect((await runtime.invoke(ORDER)).output.decision).toBe("decline");
  expect(await service.stop()).toMatchObject({ code: 0 });
});

it("takes a new version that does not fit the project as a failure, and can still reload its own files", async () => {
  const { state, url } = await changingHost();
  const runtime = await testRuntime(using(serviceAt(url)));

  state.subgraph = { ...RISK, tools: ["absent"] };

  expect((await runtime.invoke(ORDER)).evidence_path[0]?.reason).toContain("does not fit this project");
  await runtime.reload();
  state.subgraph = RISK;
  expect((await runtime.invoke(ORDER)).output.decision).toBe("challenge");
});

it("decides all of a file's rows by the version that it loaded, with no further call", async () => {
  const { url, calls } = await startHost(BUNDLE);
  const dir = tempFolder({
    "troika.yaml": JSON.stringify(using(serviceAt(url, 1))),
    "rows.csv": "user,device\nA,D\nB,D\n",
  });

  const { stdout } = await troika(["run", dir, join(dir, "rows.csv"), "--agent", "risk"]);

  expect(jsonLines(stdout).map(({ output }) => output.decision)).toEqual(["approve", "challenge"]);
  expect(calls).toHaveLength(1);
});

it("refuses to start on a bundle that is not the one named, or on a service that does not know its key", async () => {
  const edited = JSON.stringify(BUNDLE).replaceAll("D666", "D667");
  const { url } = await mockService(() => reply(200, edited));
  const service = (await startHost(BUNDLE)).url;

  for (const [remote, message] of [
    [{ bundle: url, hash: sha256(JSON.stringify(BUNDLE)) }, `has the hash sha256:${sha256(edited)}`],
    [{ bundle: url, hash: sha256(edited) }, "does not match its version"],
    [{ bundle: url }, "`bundle` and `hash`"],
    [{ service, key: "wrong" }, "answered HTTP 401"],
  ] as const) {
    await expect(testRuntime(using(remote))).rejects.toThrow(message);
  }
});

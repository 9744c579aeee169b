import { expect, it } from "vitest";
import { readHistory } from "../../src/governance/history/history.js";
import { agentFromPlan } from "../../src/loop/plan/agent.js";
import { assembled } from "../harness/support.js";
import { link } from "../storage/links/support.js";

const links = { uses: { source: "user", target: "device" } };

it.each([
  ["has the links already", { links }],
  ["never had them", {}],
])("gives a candidate's traversal what was known at each run, when the live graph %s", async (_name, declared) => {
  const fraud = {
    entities: { user: "input.user", device: "input.device" },
    decide: [{ decision: "approve" }],
    ...declared,
  };
  const data = { agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"] } }, subgraphs: { fraud } };
  const project = await assembled(data);
  const order = (key: string, user: string, device: string, label?: { label: string; delayMs: number }) =>
    project.harness.invokeLocal({ agent: "fraud", input: { user, device }, row: { key, label } });
  await order("1", "X", "D1", { label: "fraud", delayMs: 0 });
  await order("2", "A", "D1");
  await order("3", "B", "D2");
  await project.store.links.importLinks({ links: [link("B", "A")], remove: false, by: "test" });
  await order("4", "B", "D2");
  const live = project.current().agents.get("fraud");
  if (!live) throw new Error("no agent");
  const traversals = { "user.ring": { mark: "fraud", target: "user" } };
  const agent = agentFromPlan({ ...live.plan, subgraphs: [{ ...fraud, name: "fraud", links, traversals }] });

  const hops = [];
  for await (const { requests } of readHistory(project.store.history, live, [{ agent }])) {
    hops.push(...requests.map(({ readings }) => readings[0]?.reads?.traversals?.fraud?.["user.ring"]?.hops));
  }

  expect(hops).toEqual([null, 2, null, 3]);
});

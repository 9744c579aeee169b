// Times a whole evaluation of 100 rules, with its evidence. Run it with: npm run build && node bench/rules.mjs
import { cpus } from "node:os";
import { compileGraph } from "../dist/graph/compile.js";
import { confidenceConfig } from "../dist/graph/config.js";
import { NO_FACTS } from "../dist/graph/facts/facts.js";

const PASSES = 10_000;

const rules = Array.from({ length: 100 }, (_, n) => ({
  name: `rule_${n}`,
  condition: n % 2 ? `input.amount > ${n * 50} && input.country != "US"` : `device.orders > ${n} || hour_of_day > 23`,
  action: `risk_score += ${1 + (n % 7)}`,
}));
const subgraph = {
  name: "fraud",
  entities: { device: "input.device_id" },
  features: { "device.orders": { count: true, window: "3h" } },
  rules,
  decide: [{ when: "risk_score >= 50", decision: "decline" }, { decision: "approve" }],
};
const source = { subgraphs: [subgraph], input: true, tools: [], confidence: confidenceConfig.parse({}) };
const graph = compileGraph(source, console.error);

function measure(name, fields) {
  let steps = 0;
  const run = () => {
    for (let n = 0; n < PASSES; n++) {
      const input = { amount: (n * 7919) % 500, country: ["US", "BR", "DE"][n % 3], ...fields };
      const query = graph.query({ input, timestamp: n, eventKey: `${n}` });
      const reads = graph.readsFrom(query, { asOf: n, features: [[n % 10]], hits: [] });
      steps += graph.evaluate({ input, timestamp: n, now: n, reads, facts: NO_FACTS }).evidence.length;
    }
  };
  run();
  const before = process.cpuUsage();
  run();
  const { user, system } = process.cpuUsage(before);
  const evidence = (steps / PASSES / 2).toFixed(1);
  console.log(`${name}: ${((user + system) / PASSES).toFixed(0)} µs of CPU, ${evidence} steps of evidence`);
}

measure("100 rules", { device_id: "D1" });
measure("100 rules, 50 of them unknown", {});
console.log(`${cpus()[0]?.model}, Node ${process.version}`);

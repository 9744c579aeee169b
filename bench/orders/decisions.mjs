// Part B: decisions by rules.
import { spawnSync } from "node:child_process";
import { printTable } from "../lib/report.mjs";
import { ARRIVAL_CASES, arrivals } from "./arrivals.mjs";
import { decisionCost } from "./cost.mjs";
import { replicas } from "./replicas.mjs";

function need(program) {
  if (spawnSync(program, ["--help"]).error) throw new Error(`${program} is not on the PATH. See docs/performance.md.`);
}

export async function decisions(options) {
  const cases = ARRIVAL_CASES.filter(options.wants);
  const [wantsCost, wantsReplicas] = ["cost", "replicas"].map(options.wants);
  if (cases.length > 0) need("k6");
  if (wantsCost || wantsReplicas || cases.includes("postgres")) need("initdb");
  const summary = Object.entries({
    ...(wantsCost && (await decisionCost(options))),
    ...(wantsReplicas && (await replicas(options))),
    ...(cases.length > 0 && (await arrivals(cases, options))),
  }).map(([Measure, Result]) => ({ Measure, Result }));
  if (summary.length > 0) printTable("B. In short", summary);
}

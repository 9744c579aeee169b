import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type LocatedProblem, locateAll, ProjectError } from "../project/errors.js";
import { readDataFile } from "../project/load.js";
import type { Problem } from "../project/problem.js";
import { checkShape } from "../project/shape.js";
import { type Scenario, scenarioFile } from "./config.js";

export const SCENARIO_FOLDER = "scenarios";

interface FiledScenario {
  scenario: Scenario;
  file: string;
  /** For problems whose paths start at the scenario. */
  locate(problems: Problem[]): LocatedProblem[];
}

export function scenarioFilesIn(dir: string): string[] {
  const folder = join(dir, SCENARIO_FOLDER);
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  return names
    .flatMap((name) => (/(^|[\\/])[^.\\/][^\\/]*\.(ya?ml|json)$/i.test(name) ? join(folder, name) : []))
    .sort();
}

export function readScenarios(file: string): FiledScenario[] {
  const source = readDataFile(file);
  const faults: Problem[] = [];
  const read = checkShape(scenarioFile, source, (path, message, hint) => faults.push({ path, message, hint }));
  if (!read) throw new ProjectError(locateAll(source, faults));
  return read.scenarios.map((scenario, at) => ({
    scenario,
    file,
    locate: (problems) =>
      locateAll(
        source,
        problems.map((problem) => ({ ...problem, path: ["scenarios", at, ...problem.path] })),
      ),
  }));
}

import { locateAll, ProjectError } from "../../project/errors.js";
import type { Problem, Report } from "../../project/problem.js";
import type { ProjectSource } from "../../project/source.js";

/** Gives work a way to report faults, and throws them all at once, each with its file and line. */
export async function reporting<T>(source: ProjectSource, work: (report: Report) => T | Promise<T>): Promise<T> {
  // Agents that share a tool or a subgraph each find its faults.
  const problems = new Map<string, Problem>();
  const result = await work((path, message, hint) => problems.set(`${path} ${message}`, { path, message, hint }));
  if (problems.size > 0) throw new ProjectError(locateAll(source, [...problems.values()]), source.files);
  return result;
}

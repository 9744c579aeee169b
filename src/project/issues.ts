import type { z } from "zod";
import type { Path } from "./problem.js";

/** One of zod's issues at its full path, with unions resolved. */
export interface Issue {
  path: Path;
  detail: z.core.$ZodIssue;
  /** The schema author's own words, if any. */
  message?: string;
  /** The keys that the object allows, when it has others. */
  knownKeys: string[];
  /** The types and values that would have done, when the value is of another kind altogether. */
  types: string[];
  values: unknown[];
}

/** Stands in for zod's default messages, and carries the known keys, which a finished issue no longer has. */
const UNWORDED = "\0";

export function parseShape<T>(schema: z.ZodType<T>, data: unknown): { value: T } | { issues: Issue[] } {
  const result = schema.safeParse(data, {
    // A file is read once, so code that is made for its shape would cost more than it saves.
    jitless: true,
    error: (issue) => {
      const shape = issue.code === "unrecognized_keys" ? (issue.inst as z.ZodObject | undefined)?.shape : undefined;
      return UNWORDED + JSON.stringify(Object.keys(shape ?? {}));
    },
  });
  return result.success ? { value: result.data } : { issues: flatten(result.error.issues, []) };
}

function flatten(details: readonly z.core.$ZodIssue[], base: Path): Issue[] {
  return details.flatMap((detail) => {
    const path = [...base, ...(detail.path as Path)];
    const isUnworded = detail.message.startsWith(UNWORDED);
    const issue: Issue = {
      path,
      detail,
      message: isUnworded ? undefined : detail.message,
      knownKeys: isUnworded ? JSON.parse(detail.message.slice(1)) : [],
      types: detail.code === "invalid_type" ? [detail.expected] : [],
      values: detail.code === "invalid_value" ? detail.values : "options" in detail ? [...(detail.options ?? [])] : [],
    };
    if (detail.code === "invalid_key") issue.message ??= flatten(detail.issues, path)[0]?.message;
    if (detail.code !== "invalid_union" || detail.errors.length === 0) return [issue];
    const branches = detail.errors.map((branch) => flatten(branch, path));
    const isOtherKind = (each: Issue) => each.path.length === path.length && each.types.length + each.values.length > 0;
    const [meant] = branches
      .filter((branch) => !branch.some(isOtherKind))
      .sort((a, b) => unlikeness(a, path) - unlikeness(b, path));
    if (meant) return meant;
    const kinds = branches.flat().filter(isOtherKind);
    return [{ ...issue, types: kinds.flatMap((each) => each.types), values: kinds.flatMap((each) => each.values) }];
  });
}

/** Another tag (`provider: other`) or foreign keys speak against a branch. Faults deep inside it hardly do. */
function unlikeness(branch: Issue[], at: Path): number {
  let score = 0;
  for (const { path, detail, values } of branch) {
    const depth = path.length - at.length;
    if (depth === 0 && detail.code === "unrecognized_keys") score += 3 * detail.keys.length;
    else if (depth === 1) score += values.length === 1 ? 10 : 1;
    else score += 0.01;
  }
  return score;
}

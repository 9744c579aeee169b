import type { JsonObject } from "../core/json.js";
import type { Path, Problem } from "./problem.js";

export interface Position {
  file: string;
  line: number;
  column: number;
}

/** Finds the deepest node that exists on a path, at its key. */
export type Locate = (path: Path) => Position | undefined;

/** A value that came from the environment, and where it went. */
export interface Substitution {
  path: Path;
  name: string;
  value: string;
}

export interface ProjectSource {
  /** Absolute. */
  dir: string;
  data: JsonObject;
  /** What to watch, as absolute paths: every file that was read, and `.env` even when there is none yet. */
  files: string[];
  /** `.env` under the real environment. */
  env: Record<string, string | undefined>;
  /** What a file allows, and is probably a mistake. */
  warnings: Problem[];
  /** The variables that were unset, when that is only a warning. Their places keep their `${NAME}`. */
  unset: Problem[];
  /** Kept so that messages can leave these values out. */
  substitutions?: Substitution[];
  /** The file is relative to `dir`. */
  locate: Locate;
}

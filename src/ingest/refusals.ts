import { tell } from "../cli/output.js";

/** A summary in JSON lists this many. */
export const MAX_PROBLEMS = 100;

/** The rows that a command did not load. Each is named on standard error. */
export class Refusals {
  count = 0;
  readonly #problems: { line: number; message: string }[] = [];

  add(line: number, message: string): void {
    tell(message);
    if (this.count++ < MAX_PROBLEMS) this.#problems.push({ line, message });
  }

  addUnread({ line, error }: { line: number; error: { message: string; hint: string } }): void {
    this.add(line, `${error.message} ${error.hint}`);
  }

  /** For the command's result. */
  summary() {
    return { refused: this.count, problems: this.#problems.toSorted((a, b) => a.line - b.line) };
  }
}

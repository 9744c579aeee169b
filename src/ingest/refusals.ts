/** A summary in JSON lists this many. */
export const MAX_PROBLEMS = 100;

/** Gets a line of advice for the person who loads a file. */
export type Tell = (message: string) => void;

/** The rows that were not loaded. Each is told as it is met. */
export class Refusals {
  count = 0;
  readonly #problems: { line: number; message: string }[] = [];
  readonly #tell: Tell;

  constructor(tell: Tell) {
    this.#tell = tell;
  }

  add(line: number, message: string): void {
    this.#tell(message);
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

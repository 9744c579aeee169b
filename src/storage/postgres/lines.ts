export const EVERY_LINE = "every line";
export type Lines = string[] | typeof EVERY_LINE;

const ended = (work: Promise<unknown>): Promise<void> =>
  work.then(
    () => {},
    () => {},
  );

/** Starts each piece of work once the earlier ones that share a line with it have ended. The rest run side by side. */
export class Queues {
  readonly #lastIn = new Map<string, Promise<void>>();
  readonly #unfinished = new Set<Promise<void>>();
  /** What all later work waits for. */
  #gate: Promise<unknown> | undefined;

  join<T>(lines: Lines, work: () => Promise<T>): Promise<T> {
    const earlier = lines === EVERY_LINE ? [...this.#unfinished] : lines.map((line) => this.#lastIn.get(line));
    const result = Promise.all([this.#gate, ...earlier]).then(work);
    if (lines === EVERY_LINE) {
      // The gate now stands for them, so that a run of such work takes no quadratic time.
      this.#unfinished.clear();
      return this.ahead(result);
    }
    const end = ended(result).then(() => {
      this.#unfinished.delete(end);
      for (const line of lines) if (this.#lastIn.get(line) === end) this.#lastIn.delete(line);
    });
    this.#unfinished.add(end);
    for (const line of lines) this.#lastIn.set(line, end);
    return result;
  }

  /** For work that has started without waiting. All that joins later waits for it. */
  ahead<T>(result: Promise<T>): Promise<T> {
    this.#gate = ended(Promise.all([this.#gate, ended(result)]));
    return result;
  }
}

/** Lets work through one at a time. The next starts as soon as one calls `pass`, or ends. */
export class Turnstile {
  #last: Promise<void> | undefined;

  /** Takes its place in the order now, whenever the function that it gives is called. */
  reserve<T>(work: (pass: () => void) => Promise<T>): () => Promise<T> {
    const earlier = this.#last;
    let pass = () => {};
    this.#last = new Promise((resolve) => {
      pass = resolve;
    });
    return async () => {
      await earlier;
      return work(pass).finally(pass);
    };
  }
}

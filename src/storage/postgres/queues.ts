export const EVERY_QUEUE = "every queue";
export type QueueNames = string[] | typeof EVERY_QUEUE;

const ended = (work: Promise<unknown>): Promise<void> =>
  work.then(
    () => {},
    () => {},
  );

/** Starts each piece of work once the earlier ones that share a queue with it have ended. The rest run side by side. */
export class Queues {
  readonly #lastIn = new Map<string, Promise<void>>();
  readonly #unfinished = new Set<Promise<void>>();
  /** What all later work waits for. */
  #gate: Promise<unknown> | undefined;

  join<T>(names: QueueNames, work: () => Promise<T>): Promise<T> {
    const earlier = names === EVERY_QUEUE ? [...this.#unfinished] : names.map((name) => this.#lastIn.get(name));
    const result = Promise.all([this.#gate, ...earlier]).then(work);
    if (names === EVERY_QUEUE) {
      // The gate now stands for them, so that a run of such work takes no quadratic time.
      this.#unfinished.clear();
      return this.ahead(result);
    }
    const end = ended(result).then(() => {
      this.#unfinished.delete(end);
      for (const name of names) if (this.#lastIn.get(name) === end) this.#lastIn.delete(name);
    });
    this.#unfinished.add(end);
    for (const name of names) this.#lastIn.set(name, end);
    return result;
  }

  /** For work that has started without waiting. All that joins later waits for it. */
  ahead<T>(result: Promise<T>): Promise<T> {
    this.#gate = ended(Promise.all([this.#gate, ended(result)]));
    return result;
  }
}

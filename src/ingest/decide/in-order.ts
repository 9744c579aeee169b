import pLimit from "p-limit";

/** How far the work may get ahead of a slow item, or of a slow reader of the results. */
const MAX_AHEAD = 2048;
/** Reading far ahead would hold up the few items that are under way. */
const AHEAD_FOR_EACH = 32;

/** Starts the work in the items' order, so many at once, and gives the results in that order. `work` must not reject. */
export async function* inOrder<Item, Result>(
  items: AsyncIterable<Item>,
  concurrency: number,
  work: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const limit = pLimit(concurrency);
  const ahead = Math.min(concurrency * AHEAD_FOR_EACH, MAX_AHEAD);
  const pending: Promise<Result>[] = [];
  try {
    for await (const item of items) {
      pending.push(limit(work, item));
      if (pending.length >= ahead) yield* pending.splice(0, 1);
    }
  } finally {
    // Also when reading fails: what was started is recorded, and so must be reported.
    yield* pending;
  }
}

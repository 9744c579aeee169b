/** A timer set for longer fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Runs work under a signal that aborts after so long, or with its parent. On Node 20, AbortSignal.any leaks on a
 * long-lived signal, and lets a timeout signal be collected before it fires.
 */
export async function withTimeout<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
) {
  const controller = new AbortController();
  const stop = () => controller.abort();
  const timer = setTimeout(() => controller.abort(new DOMException(`No answer came in ${ms} ms.`, "TimeoutError")), ms);
  parent?.addEventListener("abort", stop);
  if (parent?.aborted) stop();
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", stop);
  }
}

import { aborted, type OnLate, untilAborted } from "./failures.js";
import type { ToolOutcome } from "./transport.js";

const GIVE_UP_MS = 10 * 60_000;

/** Keeps a request open after its caller has stopped waiting, to learn how it ended. */
export class LateCalls {
  readonly #followed = new Set<AbortController>();
  #closed = false;

  /** `work` gets the signal that really ends the request. It must settle at that abort, and never reject. */
  run(
    signal: AbortSignal,
    wasSent: () => boolean,
    work: (signal: AbortSignal) => Promise<ToolOutcome>,
    onLate?: OnLate,
  ): Promise<ToolOutcome> {
    if (!onLate) return work(signal);
    if (signal.aborted) return Promise.resolve(aborted(signal, false));
    const request = new AbortController();
    // The caller is told that nothing left, so nothing may leave later.
    const dropUnsent = () => wasSent() || request.abort(signal.reason);
    signal.addEventListener("abort", dropUnsent);
    const follow = (late: Promise<ToolOutcome>) => onLate(this.#follow(request, late));
    return untilAborted(signal, wasSent, () => work(request.signal), follow).finally(() =>
      signal.removeEventListener("abort", dropUnsent),
    );
  }

  close(): void {
    this.#closed = true;
    for (const request of this.#followed) request.abort();
  }

  #follow(request: AbortController, late: Promise<ToolOutcome>): Promise<ToolOutcome> {
    if (this.#closed) request.abort();
    const timer = setTimeout(() => request.abort(new DOMException("No answer came.", "TimeoutError")), GIVE_UP_MS);
    timer.unref();
    this.#followed.add(request);
    return late.finally(() => {
      clearTimeout(timer);
      this.#followed.delete(request);
    });
  }
}

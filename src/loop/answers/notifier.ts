/** Wakes those in this process who wait on a session. Another process's work is found by their polling. */
export class SessionNotifier {
  readonly #waiting = new Map<string, Set<() => void>>();

  notify(sessionId: string): void {
    for (const wake of this.#waiting.get(sessionId) ?? []) wake();
  }

  /** Listen before reading, so that a change during the read is not missed. Then wait, and always close. */
  listen(sessionId: string, signal?: AbortSignal): { wait(ms: number): Promise<void>; close(): void } {
    let isNotified = false;
    let resume: (() => void) | undefined;
    const wake = () => {
      isNotified = true;
      resume?.();
    };
    const listeners = this.#waiting.get(sessionId) ?? new Set();
    this.#waiting.set(sessionId, listeners.add(wake));
    signal?.addEventListener("abort", wake);
    return {
      async wait(ms) {
        let timer: NodeJS.Timeout | undefined;
        if (!isNotified) {
          await new Promise<void>((resolve) => {
            resume = resolve;
            timer = setTimeout(resolve, ms);
          });
        }
        clearTimeout(timer);
        isNotified = false;
      },
      close: () => {
        signal?.removeEventListener("abort", wake);
        listeners.delete(wake);
        if (listeners.size === 0) this.#waiting.delete(sessionId);
      },
    };
  }
}

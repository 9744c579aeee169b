import type { Runs, StreamEvent } from "../loop/api.js";
import type { Call, Principal } from "./api.js";

/**
 * Invokes an agent and follows its run. A refusal rejects before any event; a later failure is thrown by the iterable.
 * The signal ends the events, and the run goes on.
 */
export async function invokeStreaming(
  runs: Runs,
  principal: Pick<Principal, "invoke"> & Partial<Principal>,
  call: Call,
  signal: AbortSignal = new AbortController().signal,
): Promise<AsyncIterable<StreamEvent>> {
  const failed = new AbortController();
  const runId = await new Promise<string>((resolve, reject) => {
    principal.invoke({ ...call, stream: true, onRun: resolve }).then(
      (answer) => resolve(answer.run_id),
      (error) => {
        reject(error);
        failed.abort(error);
      },
    );
  });
  const events = await runs.events(runId, principal.caller, { signal: AbortSignal.any([signal, failed.signal]) });
  return (async function* () {
    try {
      yield* events;
    } catch (error) {
      if (!failed.signal.aborted) throw error;
    }
    failed.signal.throwIfAborted();
  })();
}

import type { JsonObject } from "../../core/json.js";
import type { Services } from "../driver/services.js";
import type { Tool } from "../plan/tool.js";
import { boundResult } from "../tools/result.js";
import type { ToolOutcome } from "../tools/transport.js";
import type { WriteVerdict } from "./ledger.js";
import { isKeysAnswer, judgeAnswer, wasJudged } from "./outcome.js";
import { noteEveryMs } from "./timing.js";

/** What a judged answer settles, if anything. */
export function verdictOf({ plan }: Tool, outcome: ToolOutcome, by: string): WriteVerdict | undefined {
  if (outcome.ok) {
    const result = plan.compensate && boundResult(outcome.data, plan.max_result_bytes);
    return { status: outcome.pending ? "pending" : "applied", by, ref: outcome.ref, result };
  }
  if (outcome.ambiguous) return undefined;
  const status = wasJudged(outcome) ? "failed" : "not_found";
  return { status, by, ifOnlyAttempt: !(plan.idempotent && isKeysAnswer(outcome)) || undefined };
}

/** The answers that come after a run has stopped waiting for them. They settle what it reported as unknown. */
export class LateAnswers {
  /** Those that a shutdown waits for, since each comes within its tool's timeout. */
  readonly due = new Set<Promise<unknown>>();
  readonly #services: Services;
  readonly #settle: (id: string, verdict: WriteVerdict) => Promise<unknown>;
  #isClosed = false;

  constructor(services: Services, settle: (id: string, verdict: WriteVerdict) => Promise<unknown>) {
    this.#services = services;
    this.#settle = settle;
  }

  /** For an attempt whose run may end before it does. `judged` gives nothing if the run took the answer itself. */
  expect(id: string, tool: Tool, judged: Promise<ToolOutcome | undefined>): void {
    const taken = this.#take(id, tool, judged).finally(() => this.due.delete(taken));
    this.due.add(taken);
  }

  /** For an attempt that is past its timeout. While it goes on the ledger is told so, and no replica believes a "no". */
  follow(id: string, tool: Tool, args: JsonObject, late: Promise<ToolOutcome>): void {
    const everyMs = noteEveryMs(tool.plan);
    let timer: NodeJS.Timeout;
    const note = () => this.#isClosed || this.#services.store.noteUnderWay(id).catch(this.#report);
    const schedule = () => {
      timer = setTimeout(() => note() !== true && schedule(), everyMs).unref();
    };
    schedule();
    const judged = late.then(async (outcome) => {
      clearTimeout(timer);
      // If it ends with no answer, the wait before a "no" counts begins now.
      await note();
      return judgeAnswer(tool, args, outcome);
    });
    void this.#take(id, tool, judged);
  }

  close(): void {
    this.#isClosed = true;
  }

  async #take(id: string, tool: Tool, judged: Promise<ToolOutcome | undefined>): Promise<void> {
    const outcome = await judged;
    const verdict = outcome && verdictOf(tool, outcome, "its late answer");
    if (verdict && !this.#isClosed) await this.#settle(id, verdict).catch(this.#report);
  }

  readonly #report = (error: unknown): void => {
    if (!this.#isClosed) this.#services.onError(error, "recording a write's late answer");
  };
}

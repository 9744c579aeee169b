import type { AdmissionObserver, RequestContext } from "../../harness/api.js";
import type { Problem } from "../../harness/problem.js";
import type { BreakerEntry } from "../../harness/traffic/port.js";

/** What this process has seen of admission. A refusal starts no run, so the journal has none. */
export class AdmissionStats implements AdmissionObserver {
  readonly since = Date.now();
  /** By code. Operators' own requests do not count. */
  readonly refusals = new Map<string, number>();
  /** By agent, as its latest request found it. */
  readonly breakers = new Map<string, BreakerEntry["state"]>();

  onRefusal({ operator }: RequestContext, { code }: Problem): void {
    if (operator === undefined) this.refusals.set(code, (this.refusals.get(code) ?? 0) + 1);
  }

  onBreaker(agent: string, state: BreakerEntry["state"]): void {
    this.breakers.set(agent, state);
  }
}

// The user's own services. Their books are what really happened.
import { statusFailure } from "../../../src/loop/tools/failures.js";
import type { ToolOutcome } from "../../../src/loop/tools/transport.js";
import { type Args, DECLARED, DEDUPLICATED } from "./desk.js";
import { count, later, mishap, type World } from "./process.js";

export interface Request {
  /** Each service has books and keys of its own. */
  service: string;
  action: string;
  args: Args;
  key: string;
  /** When the transport was called. */
  calledAt: number;
  /** Its process froze after its last look at the clock, which no sender can guard against. */
  wasHeldUp: boolean;
}

export interface Posting extends Request {
  ref: string;
  state: "pending" | "applied" | "failed" | "reversed";
  bookedAt: number;
  /** It was made after a backup, and a restore took all trace of it from the store. */
  isLost?: boolean;
}

interface Hooks {
  onBooking(posting: Posting): void;
  onChange(posting: Posting): void;
  /** Whether Troika has the write as applied. */
  isAcknowledged(key: string): boolean;
}

export const stands = ({ state }: Posting) => state === "pending" || state === "applied";
export const wasApplied = ({ state }: Posting) => state === "applied" || state === "reversed";
export const ownerOf = ({ order_id }: Pick<Args, "order_id">) => order_id.split("-")[0];

const FATES = ["pending", "pending", "declined", "refused"];

export class Bank {
  readonly postings: Posting[] = [];
  readonly #underWay = new Set<Request>();
  /** By service and key, the first answer of a service that deduplicates. */
  readonly #kept = new Map<string, ToolOutcome>();
  /** By key, when a look-up last said that nothing had come. */
  readonly #deniedAt = new Map<string, number>();
  /** By key: at a person's request, nothing is taken that was sent before this time. */
  readonly barredUntil = new Map<string, number>();
  readonly #world: World;
  readonly #hooks: Hooks;

  constructor(world: World, hooks: Hooks) {
    this.#world = world;
    this.#hooks = hooks;
  }

  under(key: string): Posting[] {
    return this.postings.filter((posting) => posting.key === key);
  }

  isWorkingOn(key: string): boolean {
    return [...this.#underWay].some((request) => request.key === key);
  }

  isUndone(posting: Posting): boolean {
    return this.postings.some((other) => other.args.undoes === posting.key && other.state === "applied");
  }

  order(order_id: string): ToolOutcome {
    const sent = this.postings.some((it) => it.action === "ship" && it.args.order_id === order_id && stands(it));
    return { ok: true, status: 200, data: { user_id: ownerOf({ order_id }), sent } };
  }

  /** It knows nothing of a request that is still under way. */
  find(service: string, key: string): ToolOutcome {
    const found = this.under(key).findLast((posting) => posting.service === service);
    if (found) return { ok: true, status: 200, data: { id: found.ref, state: stands(found) ? found.state : "failed" } };
    this.#deniedAt.set(key, this.#world.clock.now);
    if (this.isWorkingOn(key)) count(this.#world.seen, "look-ups that missed a write under way");
    return { ok: true, status: 200, data: { state: "none" } };
  }

  /** Takes a request in. The function that it gives finishes the work, and answers. */
  receive(request: Request): () => ToolOutcome {
    const { service, action, key, calledAt } = request;
    const { seen } = this.#world;
    const deduplicates = DEDUPLICATED.includes(action);
    const kept = this.#kept.get(`${service} ${key}`);
    if (kept) {
      count(seen, "resends deduplicated");
      if (this.under(key).some(({ isLost }) => isLost)) count(seen, "lost writes deduplicated");
      return () => kept;
    }
    if (deduplicates && [...this.#underWay].some((other) => other.service === service && other.key === key)) {
      count(seen, "answers of 409");
      return () => statusFailure(409, null);
    }
    if (calledAt <= (this.barredUntil.get(key) ?? 0)) {
      count(seen, "writes that a person had barred");
      return () => statusFailure(503, null);
    }
    this.#underWay.add(request);
    return () => {
      this.#underWay.delete(request);
      if (request.wasHeldUp && calledAt <= (this.#deniedAt.get(key) ?? 0)) {
        count(seen, "held-up writes that the service had to refuse");
        return statusFailure(503, null);
      }
      const answer = this.#book(request);
      if (deduplicates) this.#kept.set(`${service} ${key}`, answer);
      return answer;
    };
  }

  #book(request: Request): ToolOutcome {
    const world = this.#world;
    const { clock, dice, odds, seen } = world;
    const fate = mishap(world, 0.15 + odds.toolFault / 2) ? dice.pick(FATES) : "applied";
    if (fate === "refused") return statusFailure(422, null);
    const state = fate === "declined" ? "failed" : fate === "pending" ? "pending" : "applied";
    const posting: Posting = { ...request, ref: `tx${this.postings.length}`, state, bookedAt: clock.now };
    this.#hooks.onBooking(posting);
    this.postings.push(posting);
    count(seen, `writes ${fate} at once`);
    if (state === "applied") this.#mayReverse(posting);
    if (state === "pending") {
      later(world, dice.between(0, dice.pick([5, 2000, 9000])), () => {
        posting.state = dice.chance(0.7) ? "applied" : "failed";
        // Of some, no report ever comes.
        if (dice.chance(0.6)) this.#hooks.onChange(posting);
        if (posting.state === "applied") this.#mayReverse(posting);
      });
    }
    return this.#answerFor(posting);
  }

  #answerFor({ action, ref: id, state }: Posting): ToolOutcome {
    if (DECLARED.includes(action)) return { ok: true, status: 200, data: { id, state } };
    if (state !== "failed") return { ok: true, status: state === "pending" ? 202 : 200, data: { id } };
    return { ok: true, status: 200, data: this.#world.dice.pick([{ success: false }, { id, status: "declined" }]) };
  }

  #mayReverse(posting: Posting): void {
    const { dice, seen } = this.#world;
    if (posting.action === "void" || !dice.chance(0.15)) return;
    later(this.#world, dice.between(0, dice.pick([50, 6000])), () => {
      if (this.postings.some(({ args }) => args.undoes === posting.key)) return;
      // Its report may have only the key to go by, which must then name this posting and no later one.
      if (!DEDUPLICATED.includes(posting.action) && !this.#hooks.isAcknowledged(posting.key)) return;
      posting.state = "reversed";
      count(seen, "writes reversed");
      this.#hooks.onChange(posting);
    });
  }
}

import { randomUUID } from "node:crypto";
import { TroikaError } from "../../../src/core/errors.js";
import type { JsonObject } from "../../../src/core/json.js";
import type { Answer } from "../../../src/loop/api.js";
import type { Loop } from "../../../src/loop/loop.js";
import type { Task } from "../../../src/loop/store.js";
import type { Cluster, Parts } from "./cluster.js";
import { type Message, type Wish, WRITES } from "./desk.js";
import { count, type World } from "./process.js";

const PATIENCE_MS = 3000;
const MOST_TRIES = 200;
/** A person looks into an unknown write no sooner than this. */
const VERDICT_AFTER_MS = 2000;

/** Customers, a shop that scores orders, and an operator. They note all that they are told. */
export class People {
  /** By idempotency key: every answer that came, also those that came after the caller had tried again. */
  readonly answers = new Map<string, Answer[]>();
  /** The `ref` of each call that the operator tried to approve. */
  readonly approved = new Set<string>();
  /** The approvals and verdicts that a server said it had recorded. */
  readonly recorded: string[] = [];
  readonly #world: World;
  readonly #cluster: Cluster;
  readonly #parts: Parts;
  readonly #attended = new Set<string>();
  #names = 0;

  constructor(world: World, cluster: Cluster, parts: Parts) {
    this.#world = world;
    this.#cluster = cluster;
    this.#parts = parts;
  }

  async converse(): Promise<void> {
    const { clock, dice } = this.#world;
    const temper = dice.pick(["careful", "stubborn", "stubborn", "deaf"] as const);
    const say = async (afterMs: number, sessionId?: string) => {
      await clock.sleep(afterMs);
      const some = <T>(make: () => T) => Array.from({ length: dice.between(1, 2) }, make);
      const message: Message = { temper, steps: some(() => some(() => this.#wish())) };
      return this.#send("support", { message: JSON.stringify(message) }, sessionId);
    };
    const first = await say(dice.between(0, 3000));
    // A deaf model would ask again in a later message for what it knows is done, and that is a new request.
    const later = temper === "deaf" ? 0 : dice.between(0, 3);
    if (first) await Promise.all(Array.from({ length: later }, () => say(dice.between(0, 2000), first.session_id)));
  }

  async score(): Promise<void> {
    await this.#world.clock.sleep(this.#world.dice.between(0, 5000));
    await this.#send("fraud", { device: "D1" });
  }

  /** Takes up the tasks that are new. Some approvals are left to expire. */
  attend(tasks: Task[]): void {
    const { clock, dice } = this.#world;
    for (const { id, kind, detail } of tasks.filter((task) => !this.#attended.has(task.id))) {
      this.#attended.add(id);
      const tell = async (work: (loop: Loop) => Promise<void>) => {
        await this.#insist((loop) => work(loop).then(() => this.recorded.push(id)));
      };
      if (kind === "unknown_write") {
        clock.after(VERDICT_AFTER_MS + dice.between(0, 3000), () => {
          const applied = this.#parts.bank.hasApplied(String(detail.key));
          return tell(({ controls }) => controls.resolveWrite(id, { applied, by: "lead" }));
        });
      } else if (dice.chance(0.9)) {
        const approved = dice.chance(0.8);
        if (approved) this.approved.add((detail.args as Wish["args"]).ref);
        clock.after(dice.between(0, 5000), () =>
          tell(({ controls }) => controls.approve(id, { approved, by: "lead" })),
        );
      }
    }
  }

  #wish(): Wish {
    const { dice } = this.#world;
    const args = { order_id: `ORD${dice.between(1, 3)}`, ref: `ref${this.#names++}`, amount: dice.between(100, 800) };
    return { tool: dice.pick(["get_order", "refund", ...WRITES]), args };
  }

  async #send(agentName: string, payload: JsonObject, session_id?: string): Promise<Answer | undefined> {
    const { clock, dice, seen } = this.#world;
    const key = `key${this.#names++}`;
    const answers: Answer[] = [];
    this.answers.set(key, answers);
    const note = (answer: Answer) => void answers.push(structuredClone(answer));
    let willCancel = dice.chance(0.12);
    const onRun = (runId: string) => {
      if (willCancel) clock.after(dice.between(0, 800), () => this.#insist(({ runs }) => runs.cancel(runId), note));
      willCancel = false;
    };
    const invoke = ({ runs }: Loop) => {
      count(seen, "requests sent");
      const from = { request_id: randomUUID(), source_system: "shop", user: { id: "ann", consent: [] } };
      const request = { ...from, timestamp: clock.now, payload, session_id, idempotency: { key } };
      return runs.invoke(this.#parts.agents.get(agentName), request, onRun);
    };
    // Some click twice.
    await Promise.all(Array.from({ length: dice.chance(0.15) ? 2 : 1 }, () => this.#insist(invoke, note)));
    return answers[0];
  }

  /** Tries until there is an answer or a final refusal. A try that it has given up on may still be answered. */
  async #insist<T>(work: (loop: Loop) => Promise<T>, note?: (result: T) => void): Promise<void> {
    const { clock, dice, violations } = this.#world;
    let isDone = false;
    for (let tries = 0; tries < MOST_TRIES && !isDone; tries++) {
      if (tries > 0) await clock.sleep(dice.between(10, 700));
      const asked = this.#cluster.ask(work).then(
        (result) => {
          isDone = true;
          note?.(result);
        },
        (error) => {
          const code = error instanceof TroikaError ? error.code : undefined;
          if (code === "SERVICE_UNAVAILABLE" || error.message === "The connection was lost.") return;
          isDone = true;
          // An operator may find a task settled or expired.
          if (note || code !== "CONFLICT") violations.push(`caller refused: ${code} ${error.message}`);
        },
      );
      await Promise.race([asked, clock.sleep(PATIENCE_MS)]);
    }
    if (!isDone) violations.push("caller never answered");
  }
}

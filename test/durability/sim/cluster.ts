import { messageOf } from "../../../src/core/errors.js";
import type { Services } from "../../../src/loop/driver/services.js";
import { createLoop, type Loop } from "../../../src/loop/loop.js";
import type { Agent } from "../../../src/loop/plan/agent.js";
import { graphStoreOn, loopStoreOn } from "../../../src/runtime/ports.js";
import type { Database } from "../../../src/storage/sql/database.js";
import { databaseFor, STORE_FAULT } from "./database.js";
import { WRITES } from "./desk.js";
import { count, LEASE_MS, mishap, Process, type World } from "./process.js";
import { type Bank, modelsFor, transportFor } from "./services.js";

export interface Parts {
  agents: ReadonlyMap<string, Agent>;
  direct: Database;
  bank: Bank;
  wrap(database: Database): Database;
}

/** Servers on one store. One that dies is started again. */
export class Cluster {
  readonly #world: World;
  readonly #parts: Parts;
  readonly #servers: ({ process: Process; loop: Loop } | undefined)[] = [];

  constructor(world: World, parts: Parts, size: number) {
    this.#world = world;
    this.#parts = parts;
    for (let slot = 0; slot < size; slot++) this.#start(slot, 0);
  }

  /** Asks any server. It rejects when that one is down or dies, and hangs while it is frozen. */
  ask<T>(work: (loop: Loop) => Promise<T>): Promise<T> {
    const { clock, dice } = this.#world;
    const server = dice.pick(this.#servers);
    return new Promise((resolve, reject) => {
      const reset = () => reject(new Error("The connection was lost."));
      if (!server || server.process.isDead) return reset();
      server.process.onDeath.add(reset);
      server.process.after(1, () =>
        work(server.loop).then(
          (result) => server.process.pass(["before a caller is answered"], () => clock.after(1, () => resolve(result))),
          (error) => clock.after(1, () => reject(error)),
        ),
      );
    });
  }

  #start(slot: number, afterMs: number): void {
    const world = this.#world;
    const { dice } = world;
    const process = new Process(world);
    process.onDeath.add(() => this.#start(slot, dice.between(10, 1500)));
    process.after(afterMs, () => {
      const loop = createLoop(this.#servicesFor(process), { background: true });
      this.#servers[slot] = { process, loop };
      if (!mishap(world, 0.1)) return;
      process.after(dice.between(0, 3000), async () => {
        await loop.drain(dice.between(0, 1000));
        count(world.seen, "drains");
        process.die();
      });
    });
  }

  #servicesFor(process: Process): Services {
    const world = this.#world;
    const { agents, direct, bank, wrap } = this.#parts;
    const database = wrap(databaseFor(process, world, direct));
    const deployment = {
      agents,
      models: modelsFor(process, world),
      transports: new Map(
        ["get_order", "find", ...WRITES].map((name) => [
          name,
          { ...transportFor(name, process, world, bank), destination: name, idempotent: name === "coupon" },
        ]),
      ),
      leaseMs: LEASE_MS,
      idempotencyTtlMs: 86_400_000,
    };
    return {
      store: loopStoreOn(database),
      graphStore: graphStoreOn(database),
      current: () => deployment,
      observe({ run_id, event }) {
        if (event.type === "run_resumed" && event.cause === "recovery") process.recovering.add(run_id);
        if (event.type === "run_finished" || event.type === "run_paused") process.recovering.delete(run_id);
      },
      onError(error, doing) {
        if (messageOf(error) !== STORE_FAULT) world.violations.push(`unexpected fault: ${doing}: ${messageOf(error)}`);
      },
    };
  }
}

import type { Posting } from "./bank.js";
import type { Cluster } from "./cluster.js";
import { DEDUPLICATED, nameIn } from "./desk.js";
import { count, later, type World } from "./process.js";

/** The services' webhook. Its reports come more than once, out of order, and before the answers that they follow. */
export class Reports {
  readonly #made: Posting[] = [];
  readonly #world: World;
  readonly #cluster: Cluster;

  constructor(world: World, cluster: Cluster) {
    this.#world = world;
    this.#cluster = cluster;
  }

  tellOf(posting: Posting): void {
    const { dice } = this.#world;
    const asItStood = { ...posting };
    this.#made.push(asItStood);
    for (let copies = dice.between(1, 2); copies > 0; copies--) {
      later(this.#world, dice.between(0, dice.pick([0, 4000])), () => this.#deliver(asItStood));
    }
  }

  /** A restored store has forgotten some. */
  async sendAgain(): Promise<void> {
    await Promise.all(this.#made.map((posting) => this.#deliver(posting)));
  }

  /** Troika may never have learned the service's name for a write, so the key goes too, where it names only this one. */
  async #deliver({ action, ref, key, state }: Posting): Promise<void> {
    const status = state === "applied" ? state : "failed";
    for (const name of DEDUPLICATED.includes(action) || state === "reversed" ? [ref, key] : [ref]) {
      await this.#cluster.insist(
        ({ runs, desk }) => runs.settle({ tool: nameIn(desk().release, action), ref: name, status }, { by: "bank" }),
        { note: ({ result }) => count(this.#world.seen, `reports ${result}`) },
      );
    }
  }
}

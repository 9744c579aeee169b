import type { Clock, Owner, TimedInput } from "./clock.js";
import type { Dice } from "./dice.js";

export type Tally = Record<string, number>;

export function count(tally: Tally, name: string, by = 1): void {
  tally[name] = (tally[name] ?? 0) + by;
}

export function sum(tallies: Tally[]): Tally {
  const total: Tally = {};
  for (const [name, times] of tallies.flatMap((tally) => Object.entries(tally))) count(total, name, times);
  return total;
}

/** What the parts of one simulated deployment share. */
export interface World {
  clock: Clock;
  dice: Dice;
  /** How often things go wrong here. After `untilAt` nothing does, and everything must come to an end. */
  odds: { crash: number; freeze: number; storeFault: number; toolFault: number; lookUpFault: number; untilAt: number };
  /** How often each kind of boundary was reached while a crash was possible. */
  reached: Tally;
  crashes: Tally;
  /** Whatever else happened, by name. */
  seen: Tally;
  violations: string[];
  /** How many things people and services have yet to finish. */
  unfinished: number;
}

/** Has something happen outside Troika. The simulation does not end before it has. */
export function later(world: World, ms: number, work: () => unknown): void {
  world.unfinished++;
  world.clock.after(ms, async () => {
    try {
      await work();
    } catch (error) {
      world.violations.push(`simulation failed: ${(error as Error).stack}`);
    }
    world.unfinished--;
  });
}

export const LEASE_MS = 1000;
/** Few runs reach these, and a long simulation must crash at each. */
const RARE = /write_(accepted|found|held)/;
const AROUND_A_WRITE = /write_|a write|reserve/;

export const mishap = ({ clock, dice, odds }: World, probability: number): boolean =>
  clock.now < odds.untilAt && dice.chance(probability);

/** One life of one server. Once it is dead, none of its code runs again. */
export class Process implements Owner {
  isDead = false;
  held: TimedInput[] | undefined;
  freezes = 0;
  /** The runs that it has taken over from another, and not yet ended. */
  readonly recovering = new Set<string | null>();
  readonly onDeath = new Set<() => void>();
  /** Told when others may stop hearing from it: it dies, freezes, or has trouble with the store. */
  readonly onSilence = new Set<() => void>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  after(ms: number, work: () => unknown): void {
    this.#world.clock.after(ms, work, this);
  }

  /** Goes on past a boundary, unless it dies or freezes there. A commit is of as many kinds as it has records. */
  pass(
    kinds: string[],
    goOn: () => unknown,
    { crash, freeze }: Pick<World["odds"], "crash" | "freeze"> = this.#world.odds,
  ): void {
    const world = this.#world;
    const { clock, dice, odds, reached } = world;
    if (clock.now >= odds.untilAt) return void goOn();
    for (const kind of kinds) count(reached, kind);
    // Or polling, which is most of what a server does, would take nearly all the crashes.
    const rarity = 2 / Math.min(...kinds.map((kind) => reached[kind]));
    const isAny = (pattern: RegExp) => kinds.some((kind) => pattern.test(kind));
    const weight = isAny(RARE) ? 15 : isAny(AROUND_A_WRITE) ? 2 : rarity;
    if (dice.chance(crash * weight)) {
      for (const kind of [...kinds, "in all"]) count(world.crashes, kind);
      if (this.recovering.size > 0) count(world.crashes, "during a recovery");
      this.die();
    } else if (dice.chance(freeze * weight)) {
      count(world.seen, "freezes");
      this.freezes++;
      this.fallSilent();
      this.held = [{ at: clock.now, owner: this, work: goOn }];
      clock.after(dice.between(10, dice.pick([1, 3, 6]) * LEASE_MS), () => clock.thaw(this, dice.chance(0.5)));
    } else goOn();
  }

  fallSilent(): void {
    for (const tell of this.onSilence) tell();
  }

  die(): void {
    if (this.isDead) return;
    this.isDead = true;
    this.fallSilent();
    for (const tell of this.onDeath) this.#world.clock.after(1, tell);
  }
}

import { createHash } from "node:crypto";

/** Random choices, the same for the same seed. */
export class Dice {
  readonly #seed: number;
  #blocks = 0;
  #bytes = Buffer.alloc(0);

  constructor(seed: number) {
    this.#seed = seed;
  }

  bytes(count: number): Buffer {
    if (this.#bytes.length < count) {
      this.#bytes = createHash("shake128", { outputLength: 4096 })
        .update(`${this.#seed} ${this.#blocks++}`)
        .digest();
    }
    const taken = this.#bytes.subarray(0, count);
    this.#bytes = this.#bytes.subarray(count);
    return taken;
  }

  chance(probability: number): boolean {
    return this.bytes(4).readUInt32LE() / 2 ** 32 < probability;
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    return least + (this.bytes(4).readUInt32LE() % (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }
}

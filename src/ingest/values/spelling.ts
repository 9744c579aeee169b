import { badFile, quote } from "../formats/table.js";

/** One way to read a column, such as day first. It gives undefined for text that is not written that way. */
export interface Reading {
  /** The flag that chooses it. */
  flag: string;
  read(text: string): string | undefined;
}

interface Doubt {
  line: number;
  text: string;
  presumed: boolean;
  between: [Reading, Reading];
}

/** Learns from all the cells of a column which way it is written, and never guesses. */
export class Spelling {
  readonly #readings: Reading[];
  /** Those that fit every cell that any reading fits. */
  #consistent: Reading[];
  /** The last cell that ruled a reading out. */
  #witness = { text: "", line: 0 };
  readonly #doubts = new Map<string, Doubt>();

  constructor(readings: Reading[]) {
    this.#readings = readings;
    this.#consistent = readings;
  }

  /** A `presumed` cell is read the first way, unless another cell of the column rules that out. */
  observe(text: string, line: number, presumed = false): void {
    if (this.#readings.length === 1) return;
    const fits = this.#readings
      .map((reading) => ({ reading, value: reading.read(text) }))
      .filter(({ value }) => value !== undefined);
    if (fits.length === 0) return;
    const left = this.#consistent.filter((reading) => fits.some((fit) => fit.reading === reading));
    if (left.length < this.#consistent.length) this.#witness = { text, line };
    this.#consistent = left;
    for (const [at, a] of fits.entries()) {
      for (const b of fits.slice(at + 1)) {
        const pair = a.reading.flag + b.reading.flag + presumed;
        if (a.value === b.value || this.#doubts.has(pair)) continue;
        this.#doubts.set(pair, { line, text, presumed, between: [a.reading, b.reading] });
      }
    }
  }

  /** Throws if a cell can still be read in two ways. Gives a warning if another settled it, which may be a slip. */
  settle(path: string, { place, isSensitive }: { place: string; isSensitive?: boolean }): string | undefined {
    let warning: string | undefined;
    const candidates = this.#candidates();
    for (const { line, text, presumed, between } of this.#doubts.values()) {
      if (presumed && this.#consistent[0] === between[0]) continue;
      if (!between.every((reading) => candidates.includes(reading))) {
        const [flag, witness] = [candidates[0]?.flag, this.#witness];
        warning ??= isSensitive
          ? `In ${place}, line ${line} is read with ${flag}, to agree with line ${witness.line}.`
          : `In ${place}, ${quote(text)} is read as ${this.read(text)} (${flag}), to agree with ${quote(witness.text)} on line ${witness.line}.`;
        continue;
      }
      const [a, b] = between.map((reading) => reading.read(text));
      const [aFlag, bFlag] = between.map(({ flag }) => flag);
      const doubt = isSensitive ? "the cell can be read in two ways" : `${quote(text)} may be ${a} or ${b}`;
      throw badFile(
        `${path}, line ${line}, ${place}: ${doubt}, and the rest of the column does not settle it.`,
        isSensitive ? `Pass ${aFlag} or ${bFlag}.` : `Pass ${aFlag} for ${a}, or ${bFlag} for ${b}.`,
      );
    }
    return warning;
  }

  read(text: string): string | undefined {
    for (const reading of this.#candidates()) {
      const value = reading.read(text);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** In a column that mixes spellings, each cell must speak for itself. */
  #candidates(): Reading[] {
    return this.#consistent.length > 0 ? this.#consistent : this.#readings;
  }
}

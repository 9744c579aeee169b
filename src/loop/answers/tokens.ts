/** A run's streamed tokens, in this process only: the journal keeps whole replies. */
export class TokenLog {
  /** `after` is the journal position that each follows. A null text voids the tokens of that reply so far. */
  readonly items: { after: number; text: string | null }[] = [];
  readonly #onToken: () => void;

  constructor(onToken: () => void) {
    this.#onToken = onToken;
  }

  add(after: number, text: string | null): void {
    this.items.push({ after, text });
    this.#onToken();
  }
}

import { printable } from "../core/printable.js";

const BATCH_LENGTH = 65_536;

/** Lines to standard output, in batches, and no faster than its reader takes them. */
export class LineWriter {
  /** Set once nothing more can be written, as when the reader has left. */
  isBroken = false;
  #batch = "";
  #sent: Promise<void> = Promise.resolve();

  async write(line: string): Promise<void> {
    if (this.#batch === "") setImmediate(() => this.flush());
    this.#batch += `${line}\n`;
    if (this.#batch.length >= BATCH_LENGTH || process.stdout.writableNeedDrain) await this.flush();
  }

  flush(): Promise<void> {
    const text = this.#batch;
    this.#batch = "";
    if (text === "" || this.isBroken) return this.#sent;
    this.#sent = new Promise((resolve) =>
      process.stdout.write(printable(text), (error) => {
        if (error) this.isBroken = true;
        resolve();
      }),
    );
    return this.#sent;
  }
}

export async function printLines(lines: AsyncIterable<string>): Promise<void> {
  const writer = new LineWriter();
  for await (const line of lines) {
    await writer.write(line);
    if (writer.isBroken) return;
  }
  await writer.flush();
}

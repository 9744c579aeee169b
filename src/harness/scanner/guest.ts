interface Exports {
  memory: { buffer: ArrayBuffer };
  buffer(length: number): number;
  scan(length: number): number;
  init?(): void;
  /** The built-in scanner's alone. */
  fingerprint?(length: number): number;
}

/** An instance of a module, and the way in and out of its memory. A pointer out of bounds throws. */
export class Guest {
  readonly exports: Exports;

  constructor(module: WebAssembly.Module) {
    this.exports = new WebAssembly.Instance(module).exports as Exports;
  }

  /** Gives the length. */
  write(bytes: Uint8Array): number {
    const pointer = this.exports.buffer(bytes.length);
    new Uint8Array(this.exports.memory.buffer, pointer, bytes.length).set(bytes);
    return bytes.length;
  }

  /** A C string. */
  read(pointer: number, maxLength: number): string {
    const bytes = Buffer.from(this.exports.memory.buffer, pointer).subarray(0, maxLength + 1);
    const end = bytes.indexOf(0);
    if (end < 0) throw new Error(`its answer is longer than ${maxLength} bytes`);
    return bytes.toString("latin1", 0, end);
  }
}

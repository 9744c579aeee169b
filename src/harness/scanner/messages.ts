/** What the main thread and a scanning thread share. */

export interface ScanModule {
  /** Absent for the built-in scanner. */
  name?: string;
  module: WebAssembly.Module;
  /** In its buffer when `init` is called. */
  settings?: string;
}

export interface ThreadSetup {
  modules: ScanModule[];
  /** In shared memory, so that it can be read while the thread is stuck. */
  progress: Int32Array;
}

/** The slots of `progress`. `call` is 0 outside a module, and differs for each call into one. */
export const SLOT = { call: 0, text: 1, module: 2, threadId: 3 } as const;
/** In the slot `text`, while a module starts. */
export const STARTING = -1;

export interface Finding {
  rule: string;
  /** The number of NULs before it in the text. */
  field: number;
}

/** The answer to a batch of texts. It leaves out the clean ones, which are nearly all. */
export type Findings = Map<number, Finding[]>;

export const ruleOf = ({ name }: Pick<ScanModule, "name">, rule: string): string =>
  name === undefined ? rule : `${name}/${rule}`;

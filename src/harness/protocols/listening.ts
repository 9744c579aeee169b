import { type EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, TroikaError } from "../../core/errors.js";
import type { Runs } from "../../loop/api.js";
import type { Harness } from "../api.js";
import type { Current } from "../config.js";
import type { Log } from "../log.js";

/** Longer than the 60 s of common load balancers, which must be the side that closes an idle connection. */
export const HTTP_IDLE_MS = 72_000;
/** How long a server that is closing lets what it has written leave. */
export const FLUSH_MS = 2000;
const STALLED_READER_MS = 30_000;

/** What every protocol is given. */
export interface ServerParts {
  harness: Harness;
  runs: Runs;
  current: Current;
  log: Log;
  isReady: () => boolean | Promise<boolean>;
  /** The project's folder, where the paths of its settings start. */
  dir: string;
}

export interface Address {
  port: number;
  host: string;
}

export const hostAndPort = ({ host, port }: Address): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const cannotListen = ({ host, port }: Address, cause: unknown): TroikaError =>
  new TroikaError("BAD_USAGE", {
    message: `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}.`,
    hint: "Choose another port or host, or stop what is using this one.",
    cause,
  });

/** Reads the PEM files of a setting, and checks that they fit together. */
export async function readTls(
  files: { ca_file?: string; cert_file?: string; key_file?: string },
  dir: string,
  setting: string,
): Promise<{ ca?: Buffer; cert?: Buffer; key?: Buffer }> {
  const { createSecureContext } = await import("node:tls");
  const read = (file?: string) => (file === undefined ? undefined : readFileSync(resolve(dir, file)));
  try {
    const pems = { ca: read(files.ca_file), cert: read(files.cert_file), key: read(files.key_file) };
    createSecureContext(pems);
    return pems;
  } catch (cause) {
    throw new TroikaError("BAD_PROJECT", {
      message: `\`${setting}\` cannot be used: ${messageOf(cause)}.`,
      hint: "Give a certificate and its private key, in PEM, with no passphrase.",
      cause,
    });
  }
}

/** False if the reader has not caught up in time, or has left. */
export async function drains(stream: EventEmitter, signal: AbortSignal, limitMs = STALLED_READER_MS): Promise<boolean> {
  // Not AbortSignal.timeout: on Node 20, one that only AbortSignal.any holds is collected, and never fires.
  const stalled = new AbortController();
  const timer = setTimeout(() => stalled.abort(), limitMs);
  try {
    await once(stream, "drain", { signal: AbortSignal.any([signal, stalled.signal]) });
    return true;
  } catch {
    return false;
  } finally {
    clearTimeout(timer);
  }
}

/** Waits for a graceful end, which a peer can put off for ever, for at most FLUSH_MS. */
export async function allowFlush(ended: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([ended, new Promise((done) => (timer = setTimeout(done, FLUSH_MS)))]);
  clearTimeout(timer);
}

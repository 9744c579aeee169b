import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { TroikaError } from "../../core/errors.js";
import type { AuditConfig } from "../config.js";
import { type Signer, signerFrom } from "./signature.js";

/** The private keys, which are never in the store. Each call looks afresh, since another process may rotate them. */
export interface Keyring {
  current(): Signer | undefined;
  currentOrNew(): Signer;
  /** The key that `current` replaces, until it has signed its successor. */
  previous(): Signer | undefined;
  /** Makes the current key the previous one. */
  retire(): void;
  forgetPrevious(): void;
}

export function keyringOf(dir: string, { key, previous_key, key_file }: AuditConfig): Keyring {
  const file = resolve(dir, key_file);
  const retired = `${file}.previous`;
  const current = () => (key ? signerFrom(key) : readKey(file));
  return {
    current,
    currentOrNew: () => current() ?? makeKey(file),
    // A project that moves its key to the environment still has the file.
    previous: () => (previous_key ? signerFrom(previous_key) : readKey(key ? file : retired)),
    retire() {
      if (key) {
        throw new TroikaError("BAD_USAGE", {
          message: "The signing key comes from `audit.key`, which this command cannot change.",
          hint: "Put the new key in `audit.key` and the old one in `audit.previous_key`. The next checkpoint rotates.",
        });
      }
      if (existsSync(file)) renameSync(file, retired);
    },
    forgetPrevious: () => rmSync(retired, { force: true }),
  };
}

export const publicKeysOf = (keys: Keyring): string[] =>
  [keys.current(), keys.previous()].flatMap((signer) => signer?.key ?? []);

function readKey(file: string): Signer | undefined {
  let seed: string;
  try {
    seed = readFileSync(file, "utf8").trim();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
  if (/^[0-9a-f]{64}$/.test(seed)) return signerFrom(seed);
  throw new TroikaError("BAD_FILE", {
    message: `${file} does not hold a signing key.`,
    hint: "It must hold 64 hex digits. Restore it from a backup.",
  });
}

/** A link cannot overwrite, and appears whole, so two processes that start together end up with one key. */
function makeKey(file: string): Signer {
  const seed = randomBytes(32).toString("hex");
  const temporary = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(temporary, `${seed}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(temporary, file);
    return signerFrom(seed);
  } catch (error) {
    const theirs = readKey(file);
    if (theirs) return theirs;
    throw error;
  } finally {
    rmSync(temporary);
  }
}

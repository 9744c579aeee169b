import type { AuditConfig } from "./config.js";
import type { Keyring } from "./seal/keyring.js";
import { keyringOf } from "./seal/keyring.js";
import type { AuditStore } from "./store.js";

/** Whether the search server is rid of all that was erased, and if not, why. */
export interface IndexErasure {
  erased: boolean;
  reason?: string;
}

/** A store, and the keys that seal it. */
export interface AuditLog {
  store: AuditStore;
  keys: Keyring;
  /** Call it after `store.scrub`. Undefined if the store has no search index. */
  purgeIndex?(): Promise<IndexErasure | undefined>;
}

export const auditLogOf = (
  store: AuditStore,
  dir: string,
  config: () => AuditConfig,
  purgeIndex?: AuditLog["purgeIndex"],
): AuditLog => ({
  store,
  purgeIndex,
  // A reload may bring a new key.
  get keys() {
    return keyringOf(dir, config());
  },
});

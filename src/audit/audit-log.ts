import type { AuditConfig } from "./config.js";
import { keyringOf } from "./seal/keyring.js";
import type { Vault } from "./seal.js";
import type { AuditStore } from "./store.js";

export const vaultOf = (
  store: AuditStore,
  dir: string,
  config: () => AuditConfig,
  purgeIndex?: Vault["purgeIndex"],
): Vault => ({
  store,
  purgeIndex,
  // A reload may bring a new key.
  get keys() {
    return keyringOf(dir, config());
  },
});

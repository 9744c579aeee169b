import type { AuditConfig } from "../audit/config.js";
import { keyringOf } from "../audit/seal/keyring.js";
import type { Vault } from "../audit/seal.js";
import type { AuditStore } from "../audit/store.js";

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

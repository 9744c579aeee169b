import type { AuditLog } from "../../../audit/audit-log.js";
import { auditLogOf } from "../../../audit/audit-log.js";
import type { AuditConfig } from "../../../audit/config.js";
import type { AuditStore } from "../../../audit/store.js";
import { readSetting } from "../../../runtime/project/one-setting.js";
import { indexPurger } from "../../../runtime/search.js";
import { withStore } from "../../open-store.js";

export const withAuditStore = <T>(dir: string, work: (store: AuditStore) => Promise<T>): Promise<T> =>
  withStore(dir, (store) => work(store.audit));

export async function withAuditLog<T>(
  dir: string,
  work: (auditLog: AuditLog, config: AuditConfig) => Promise<T>,
): Promise<T> {
  const config = await readSetting(dir, "audit");
  return withStore(dir, (store) => {
    const purgeIndex = indexPurger(store.search, () => readSetting(dir, "search"));
    return work(
      auditLogOf(store.audit, dir, () => config, purgeIndex),
      config,
    );
  });
}

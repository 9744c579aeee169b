import type { AuditConfig } from "../audit/config.js";
import { applyRetention } from "../audit/erase.js";
import { seal, type Vault } from "../audit/seal.js";
import { DAY_MS, parseDuration } from "../core/time.js";

/** A longer timer would overflow. */
const MAX_WAIT_MS = DAY_MS;
/** Retention looks at every session, so it runs far less often than sealing. */
const RETENTION_EVERY_MS = 3_600_000;

/** A server seals the journal and applies retention from time to time. Every process seals as it closes. */
export function startUpkeep(
  vault: Vault,
  config: () => AuditConfig,
  { background, onError }: { background: boolean; onError(error: unknown, doing: string): void },
): { close(): Promise<void> } {
  const closing = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let working: Promise<unknown> | undefined;
  let retainedAt = 0;
  const sealNow = () => seal(vault).catch((error) => onError(error, "sealing the journal"));

  async function work(): Promise<void> {
    await sealNow();
    const ageMs = parseDuration(config().retention ?? "");
    if (ageMs && Date.now() - retainedAt >= Math.min(ageMs, RETENTION_EVERY_MS)) {
      retainedAt = Date.now();
      await applyRetention(vault, { ageMs, by: "audit.retention", signal: closing.signal }).catch((error) =>
        onError(error, "erasing old sessions"),
      );
    }
    if (!closing.signal.aborted) schedule();
  }

  function schedule(): void {
    const waitMs = Math.min(parseDuration(config().checkpoint_every) ?? MAX_WAIT_MS, MAX_WAIT_MS);
    timer = setTimeout(() => {
      working = work();
    }, waitMs).unref();
  }

  if (background) schedule();
  return {
    async close() {
      closing.abort();
      clearTimeout(timer);
      await working;
      await sealNow();
    },
  };
}

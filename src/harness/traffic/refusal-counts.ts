import type { RefusalCount, ReportStore } from "../../governance/reports/store.js";
import type { AdmissionObserver } from "../api.js";

const MINUTE_MS = 60_000;
const WRITE_AFTER_MS = 1000;

/** Counts rate-limit refusals for the reports. They are written once a second, so that a flood costs the store nothing. */
export function countRefusals(store: ReportStore, onError: (error: unknown, doing: string) => void) {
  const pending = new Map<string, RefusalCount & { at: number }>();
  let timer: NodeJS.Timeout | undefined;
  let writing = Promise.resolve();

  function write(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    const counts = [...pending.values()];
    pending.clear();
    if (counts.length > 0)
      writing = writing.then(() => store.addRefusals(counts)).catch((error) => onError(error, "counting refusals"));
    return writing;
  }

  function count(source: string): void {
    const at = Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS;
    const key = `${at} ${source}`;
    pending.set(key, { at, source, refusals: (pending.get(key)?.refusals ?? 0) + 1 });
    timer ??= setTimeout(write, WRITE_AFTER_MS).unref();
  }

  const onRefusal: AdmissionObserver["onRefusal"] = ({ source = "" }, { code }) => {
    if (code === "RATE_LIMITED") count(source);
  };

  return { onRefusal, close: write };
}

import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { TroikaError } from "../../core/errors.js";
import type { reads } from "../sql/operations.js";
import type { Outcome } from "../sql/sql.js";

/** These compute for long between two statements. On the event loop they would hold up requests and leases. */
export const needsThread = (name: keyof typeof reads): boolean => name === "computePatterns";

export async function scanInThread(address: string, name: string, args: unknown): Promise<unknown> {
  const file = createRequire(import.meta.url).resolve("#postgres-job");
  // The parent's flags, such as --input-type, may not suit a thread.
  const worker = new Worker(file, { workerData: { address, name, args }, execArgv: [] });
  const [outcome] = (await once(worker, "message")) as [Outcome];
  if ("error" in outcome) throw new TroikaError(outcome.error.code, outcome.error);
  return outcome.value;
}

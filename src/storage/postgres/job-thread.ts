import assert from "node:assert";
import { parentPort, workerData } from "node:worker_threads";
import { TroikaError } from "../../core/errors.js";
import type { Outcome } from "../sql/sql.js";
import { internal } from "./failures.js";
import { openPostgres } from "./postgres.js";

assert(parentPort, "This file runs in a worker thread.");
const { address, name, args } = workerData as { address: string; name: "computePatterns"; args: never };

async function perform(): Promise<Outcome> {
  try {
    const database = await openPostgres(address, { mustExist: true, isJob: true });
    return { value: await database.scan(name, args).finally(database.close) };
  } catch (fault) {
    const { code, message, hint } = fault instanceof TroikaError ? fault : internal(fault);
    return { error: { code: code === "BAD_STORE" ? "SERVICE_UNAVAILABLE" : code, message, hint } };
  }
}

parentPort.postMessage(await perform());

import assert from "node:assert";
import { parentPort, workerData } from "node:worker_threads";
import Sqlite from "better-sqlite3";

/** SQLite syncs the file only after a pass that no commit overtook. Later passes are short, so one of them does. */
const PASSES = 3;

assert(parentPort, "This file runs in a worker thread.");
const port = parentPort;
const db = new Sqlite(workerData as string, { fileMustExist: true });
db.pragma("synchronous = FULL");

port.on("message", (request: "checkpoint" | "close") => {
  if (request === "close") {
    db.close();
    port.close();
    return;
  }
  for (let pass = 0; pass < PASSES; pass++) db.pragma("wal_checkpoint(PASSIVE)");
  port.postMessage(null);
});

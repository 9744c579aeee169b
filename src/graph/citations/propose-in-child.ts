import { fork } from "node:child_process";
import { createRequire } from "node:module";
import { type ErrorCode, TroikaError } from "../../core/errors.js";
import type { ProposalRequest, Proposals } from "./propose.js";

const TIMEOUT_MS = 15 * 60_000;

type Failed = { fault: { code?: ErrorCode; hint?: string }; message: string };

function refusalOf({ fault: { code, hint = "" }, message }: Failed): Error {
  if (code === undefined) return new Error(message);
  const served = code === "BAD_FILE" ? "BAD_REQUEST_SCHEMA" : code === "BAD_USAGE" ? "SERVICE_UNAVAILABLE" : code;
  return new TroikaError(served, { message, hint });
}

/** Parsing and embedding hold the thread for seconds, and a model takes a gigabyte: neither belongs in a server. */
export function proposeInChild(given: ProposalRequest): Promise<Proposals> {
  const entry = createRequire(import.meta.url).resolve("#propose-process");
  const child = fork(entry, { execArgv: [], stdio: ["ignore", "ignore", "ignore", "ipc"], timeout: TIMEOUT_MS });
  return new Promise<Proposals>((resolve, reject) => {
    child.once("message", (answer: Proposals | Failed) =>
      "fault" in answer ? reject(refusalOf(answer)) : resolve(answer),
    );
    child.on("error", reject).once("exit", () => {
      const message = "The document took too long, or too much memory.";
      reject(new TroikaError("SERVICE_UNAVAILABLE", { message, hint: "Use `troika evidence add`." }));
    });
    child.send(given);
  }).finally(() => child.kill());
}

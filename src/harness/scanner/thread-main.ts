// A scanning thread. A module that traps or answers nonsense ends it, since that module's memory cannot be trusted again.
import { parentPort, workerData } from "node:worker_threads";
import { ownThreadId } from "./cpu-clock.js";
import { Guest } from "./guest.js";
import { type Findings, ruleOf, SLOT, STARTING, type ThreadSetup } from "./messages.js";

const ANSWER = /^(\d{1,9}) ([a-z\d_]{1,64})$/;
const MAX_ANSWER_LENGTH = 74;
const MAX_CALL = 2 ** 30;

const { modules, progress } = workerData as ThreadSetup;
let call = 0;

function watched<T>(text: number, module: number, work: () => T): T {
  call = (call % MAX_CALL) + 1;
  Atomics.store(progress, SLOT.text, text);
  Atomics.store(progress, SLOT.module, module);
  Atomics.store(progress, SLOT.call, call);
  const result = work();
  Atomics.store(progress, SLOT.call, 0);
  return result;
}

Atomics.store(progress, SLOT.threadId, ownThreadId());

const scanners = modules.map((module, index) =>
  watched(STARTING, index, () => {
    const guest = new Guest(module.module);
    if (module.settings !== undefined) guest.write(Buffer.from(module.settings));
    guest.exports.init?.();
    return (bytes: Uint8Array) => {
      const pointer = guest.exports.scan(guest.write(bytes));
      if (pointer === 0) return undefined;
      const [, field, rule] = ANSWER.exec(guest.read(pointer, MAX_ANSWER_LENGTH)) ?? [];
      if (rule === undefined) throw new Error('its answer is not "FIELD RULE"');
      return { field: Number(field), rule: ruleOf(module, rule) };
    };
  }),
);

parentPort?.on("message", (texts: string[]) => {
  const findings: Findings = new Map();
  for (const [index, text] of texts.entries()) {
    const bytes = Buffer.from(text);
    const found = scanners.flatMap((scan, module) => watched(index, module, () => scan(bytes)) ?? []);
    if (found.length > 0) findings.set(index, found);
  }
  parentPort?.postMessage(findings);
});

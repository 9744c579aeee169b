// Part D: each server is killed once the payment service has a charge and has not yet answered. The caller then retries.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { clientOf } from "../lib/load.mjs";
import { startMock } from "../lib/mock.mjs";
import { printTable, tell } from "../lib/report.mjs";
import { CONTENDERS, canRun, PEERS_MISSING, starterOf } from "./contenders.mjs";
import { orderIn, requestFor } from "./task.mjs";

/** Time for checkpoints that are written in the background. */
const KILL_AFTER_MS = 200;
/** Long enough for a dead process's claim on a run to lapse. */
const RETRY_FOR_MS = 40_000;

const CASES = [
  ["troika", "Same Idempotency-Key"],
  ["ai-sdk", "The request again"],
  ["openai-agents", "The request again"],
  ["langgraph", "Resumes the thread"],
  ["langgraph", 'Resumes the thread, with `durability: "sync"`', "sync"],
  ["mastra", "The request again"],
  ["mastra", "`recover()` of a durable agent", "durable"],
];

/** The model charges once, and then says what it was told. */
function model(messages) {
  const last = messages.findLast(({ role }) => role === "tool");
  if (!last) return { calls: [["charge", { order_id: orderIn(messages) }]] };
  const told = JSON.stringify(last.content);
  if (/unknown/i.test(told)) return { text: "unknown" };
  return { text: /charged\W+true/.test(told) ? "charged" : `failed: ${told}` };
}

async function trial(contender, scratch) {
  const keys = [];
  let onCharge;
  const charged = new Promise((resolve) => {
    onCharge = resolve;
  });
  function tool(_name, _args, headers) {
    if (keys.push(headers["idempotency-key"]) > 1) return { charged: true };
    onCharge();
    return new Promise(() => {});
  }
  const mock = await startMock({ model, tool });
  const start = starterOf(contender, "charge", mock, scratch);
  const request = requestFor("charge", 1);
  const send = (server, isRetry) => {
    const client = clientOf(server, 1);
    return client
      .invoke(contender.peer ? { ...request, is_retry: isRetry } : request, "charge-1")
      .finally(client.close);
  };

  const doomed = await start();
  const lost = send(doomed, false);
  await Promise.race([charged, lost.then(() => assert.fail("The run ended with no charge."))]);
  await sleep(KILL_AFTER_MS);
  await doomed.stop("SIGKILL");

  const server = await start();
  const giveUpAt = Date.now() + RETRY_FOR_MS;
  let answer;
  while (!answer) {
    answer = await send(server, true).catch((error) => (Date.now() < giveUpAt ? sleep(1000) : Promise.reject(error)));
  }
  await server.stop();
  mock.close();
  return { keys, told: answer.output.message };
}

export async function crashTable({ rounds, scratch, wants }) {
  const rows = [];
  for (const [name, retry, setting] of CASES.filter(([name]) => wants(name))) {
    const contender = { ...CONTENDERS[name], setting };
    if (!canRun(contender)) {
      console.log(`Left out: ${contender.title}. ${PEERS_MISSING}`);
      continue;
    }
    tell(`Killing ${contender.title}`);
    const trials = [];
    while (trials.length < rounds) trials.push(await trial(contender, scratch));
    const count = (test) => `${trials.filter(test).length} of ${rounds}`;
    rows.push({
      Server: contender.title,
      Retry: retry,
      "Charged twice": count(({ keys }) => keys.length > 1),
      "With the same call id": count(({ keys }) => keys.length > 1 && keys[0] !== undefined && keys[0] === keys[1]),
      "The caller was told": [...new Set(trials.map(({ told }) => told))].join(", "),
    });
  }
  if (rows.length > 0) printTable("D. Killed in the middle of a write", rows);
}

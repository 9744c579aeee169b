import { randomUUID } from "node:crypto";
import type { Begin, LoopStore } from "../../src/loop/store.js";
import type { Reservation } from "../../src/loop/writes/ledger.js";

export const LATER = Date.now() + 86_400_000;

/** A reservation of its own target, unless `rest` says otherwise. */
export const write = (name: string, rest: Partial<Reservation> = {}) => ({
  reservation: {
    callId: name,
    tool: "refund",
    keySeed: name,
    fingerprint: name,
    targets: [name],
    aliases: [],
    caps: [],
    scopes: [name],
    repeatScopes: [name],
    ...rest,
  },
  liveTools: ["refund"],
});

/** A run in a new session. */
export async function beginRun(store: LoopStore, rest: Partial<Begin> = {}, worker = "worker") {
  const [runId, id] = [randomUUID(), randomUUID()];
  const begun = await store.begin({
    session: { id, agent: "support", source: "shop", user_id: null, worker },
    run: { id: runId, requestId: runId, plan: "plan", eventKey: runId },
    started: { run_id: runId, type: "run_started", at: 1, payload: "{}" },
    ...rest,
  });
  return { runId, lease: { sessionId: id, fence: 1 }, taken: "taken" in begun ? begun.taken : undefined };
}

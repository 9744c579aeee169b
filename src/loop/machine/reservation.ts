import { canonicalJson } from "../../core/canonical-json.js";
import { sha256 } from "../../core/hash.js";
import { wallClockMs } from "../../core/time.js";
import { Unknown } from "../../graph/cel/expression.js";
import type { Reservation } from "../store.js";
import { type Allowed, type Refusal, refuse } from "./admission.js";
import type { Moment } from "./outcome.js";
import { type Call, callKey, userOf } from "./state.js";

/** How much of an ISO date names the period. */
const PERIOD_LENGTH = { day: 10, month: 7, ever: 0 };

/** The tables that coordinate writes outlive erasure, so they hold hashes and no ids. */
const hashed = (...parts: unknown[]) => sha256(canonicalJson(parts)).slice(0, 32);

function targetsOf({ session, run }: Moment, { grounded, tool, args }: Allowed): string[] {
  // A product is shared by many customers, and must not stop them all. Their own orders say what is acted on.
  const owned = grounded.filter(({ owner }) => owner !== undefined);
  const entities = owned.length > 0 ? owned : grounded;
  if (entities.length > 0) return [...new Set(entities.map(({ entity, id }) => hashed(entity, id)))];
  // Where the user goes in a header, two users' equal arguments mean different writes.
  return [hashed(tool.plan.name, args, tool.plan.auth_required ? userOf(session, run)?.id : null)];
}

/** What a write must hold before it starts. A cap that cannot be worked out refuses it. */
export function reservationFor(moment: Moment, call: Call, index: number, allowed: Allowed): Reservation | Refusal {
  const { run } = moment;
  const caps: Reservation["caps"] = [];
  const variables = allowed.variables();
  for (const cap of run.started.rollback ? [] : allowed.tool.caps) {
    const values = [cap.sum, cap.max, ...cap.by].map((expression) => expression.evaluate(variables));
    const unknown = values.find((value) => value instanceof Unknown);
    if (unknown) return refuse("CAP_UNKNOWN", `The limit "${cap.name}" cannot be checked: ${unknown.reason}.`);
    const [amount, max, ...subject] = values as [number, number, ...unknown[]];
    if (amount < 0) return refuse("CAP_UNKNOWN", `A negative amount cannot count towards the limit "${cap.name}".`);
    const period = new Date(wallClockMs(run.now, cap.timezone)).toISOString().slice(0, PERIOD_LENGTH[cap.per]);
    const ids = subject.map((id) => (typeof id === "number" ? String(id) : id));
    caps.push({ key: hashed(cap.name, ids, period), name: cap.name, amount, max });
  }
  const targets = targetsOf(moment, allowed);
  return { key: callKey(run, index), tool: call.tool, targets, checkedAt: call.checked_at, caps };
}

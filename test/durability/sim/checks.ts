import { isDeepStrictEqual } from "node:util";
import type Sqlite from "better-sqlite3";
import type { Entry } from "../../../src/loop/journal/events.js";
import { APPROVAL_ABOVE, CAPS } from "./desk.js";
import type { People } from "./people.js";
import type { Posting } from "./services.js";

/** What is left when all is over. Each check gives what is wrong with it, as "kind: detail". */
interface Aftermath {
  db: Sqlite.Database;
  journal: Entry[];
  ledger: Posting[];
  people: People;
}

const total = (postings: Posting[], ...tools: string[]) =>
  postings.reduce((sum, { tool, amount }) => sum + (tools.includes(tool) ? amount : 0), 0);

const repeats = (values: string[]) => values.filter((value, index) => values.indexOf(value) < index);

export function* checkLedger({ ledger, people }: Aftermath) {
  for (const ref of repeats(ledger.map((posting) => posting.ref))) yield `repeated write: ${ref}`;
  const shipped = ledger.filter(({ tool }) => tool === "ship").map(({ order_id }) => order_id);
  for (const order of repeats(shipped)) yield `guard passed: ${order} was shipped twice`;
  if (total(ledger, "refund", "coupon") > CAPS.day) yield "cap exceeded: the day's";
  for (const order of new Set(ledger.map(({ order_id }) => order_id))) {
    const ofOrder = ledger.filter(({ order_id }) => order_id === order);
    if (total(ofOrder, "refund") > CAPS.order) yield `cap exceeded: ${order}`;
  }
  for (const { tool, amount, ref } of ledger) {
    if (tool === "refund" && amount > APPROVAL_ABOVE && !people.approved.has(ref)) yield `unapproved write: ${ref}`;
  }
}

/** A verdict moves the ledger at once, and reaches the journal later. So this notes what was unknown as each write began. */
export const WATCH_UNKNOWN = `
CREATE TEMP TABLE beside (id TEXT, unknown TEXT);
CREATE TEMP TRIGGER began AFTER UPDATE OF state ON writes WHEN new.state = 'started'
BEGIN INSERT INTO beside SELECT new.id, id FROM writes WHERE state = 'unknown'; END`;

/** By then every unknown write has its verdict, so the journal and the ledger must agree exactly. */
export function* checkWrites({ db, journal, ledger }: Aftermath) {
  const keyAt = new Map<string, string>();
  const keyOf = new Map<string, string>();
  const applied = new Set<string | undefined>();
  const unknown = new Map<string, string>();
  const cancelled = new Set<string | null>();
  for (const { run_id, event } of journal) {
    const place = "call" in event ? `${run_id} ${event.call}` : "";
    if (event.type === "model_replied") event.reply.calls.forEach((_, call) => void keyAt.delete(`${run_id} ${call}`));
    if (event.type === "run_interrupted" && event.cause === "cancel") cancelled.add(run_id);
    if (event.type === "write_started") {
      keyAt.set(place, event.key);
      keyOf.set(event.id ?? event.key, event.key);
      if (cancelled.has(run_id)) yield `write after a cancel: ${event.key}`;
      const beside = db.prepare<[string], string>("SELECT unknown FROM beside WHERE id = ?").pluck();
      if (beside.all(event.id ?? event.key).some((id) => unknown.get(id) === `${event.tool} ${event.args.order_id}`))
        yield `write beside an unknown one: ${event.key}`;
    }
    if (event.type === "call_returned" && event.attempt.ok && keyAt.has(place)) applied.add(keyAt.get(place));
    if (event.type === "reconcile_returned" && event.applied) applied.add(keyAt.get(place));
    if (event.type === "write_unknown") unknown.set(event.id, `${event.tool} ${event.args.order_id}`);
    if (event.type === "write_resolved" && unknown.delete(event.id) && event.applied) applied.add(keyOf.get(event.id));
  }
  for (const { key, ref } of ledger) if (!applied.delete(key)) yield `write not journaled: ${key} ${ref}`;
  for (const key of applied) yield `journaled write never happened: ${key}`;
}

export function* checkAnswers({ journal, people }: Aftermath) {
  for (const [key, answers] of people.answers) {
    if (new Set(answers.map(({ run_id }) => run_id)).size > 1) yield `two runs for one key: ${key}`;
    for (const { request_id: _request, session_id: _session, run_id, ...outcome } of answers) {
      const told = JSON.parse(JSON.stringify(outcome));
      const isKept = ({ run_id: id, event }: Entry) =>
        id === run_id && "outcome" in event && isDeepStrictEqual(event.outcome, told);
      if (!journal.some(isKept)) yield `answer lost: ${run_id}`;
    }
  }
  const runsWith = (type: string) =>
    journal.flatMap(({ run_id, event }) => (event.type === type ? String(run_id) : []));
  if (runsWith("run_started").length !== people.answers.size) yield "two runs for one key: more runs than requests";
  for (const runId of repeats(runsWith("run_finished"))) yield `answer changed: ${runId}`;

  for (const id of people.recorded) {
    const [opened, ...later] = journal.filter(({ event }) => "id" in event && event.id === id);
    const wasStopped = runsWith("run_interrupted").includes(String(opened?.run_id));
    if (later.length > 1 || (later.length === 0 && !wasStopped)) yield `operator's word lost: ${id}`;
  }
}

const LEFTOVERS = {
  "run never ended": "SELECT id FROM runs WHERE status IN ('running', 'waiting')",
  "task never closed": "SELECT id FROM tasks WHERE outcome IS NULL",
  "signal never taken": "SELECT event FROM signals",
  "session never released": "SELECT id FROM sessions WHERE worker IS NOT NULL",
  "reservation leaked":
    "SELECT id FROM writes WHERE state NOT IN ('applied', 'failed') UNION SELECT write_id FROM write_holds",
};

export function* checkLeftovers({ db }: Pick<Aftermath, "db">) {
  for (const [kind, query] of Object.entries(LEFTOVERS)) {
    for (const id of db.prepare(query).pluck().all()) yield `${kind}: ${id}`;
  }
}

export function* checkTotals({ db, ledger }: Aftermath) {
  const one = (query: string) => db.prepare(query).pluck().get();
  // A refund counts towards two caps.
  const due = total(ledger, "refund", "coupon") + total(ledger, "refund");
  const held = one("SELECT COALESCE(SUM(whole), 0) FROM cap_totals");
  if (held !== due) yield `reservation leaked: the caps hold ${held}, and ${due} was paid`;
  if (one("SELECT COUNT(*) FROM events") !== one("SELECT COUNT(*) FROM runs WHERE agent = 'fraud'")) {
    yield "event miscounted: the features have not one event for each order";
  }
}

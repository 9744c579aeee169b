// The checks that are made as things happen. Each breach is noted as "kind: detail".
import type { Entry } from "../../../src/loop/journal/events.js";
import { type Bank, ownerOf, type Posting, stands, wasApplied } from "./bank.js";
import { type Args, CAPS, forbids, type Release } from "./desk.js";
import type { Move, Store } from "./store.js";

export const total = (postings: Posting[], ...actions: string[]) =>
  postings.reduce((sum, { action, args }) => sum + (actions.includes(action) ? args.amount : 0), 0);

/** A service is about to book this. */
export function* checkBooking(posting: Posting, bank: Bank, store: Store) {
  const { service, action, args, key } = posting;
  const { wish, order_id, undoes } = args;
  if (!stands(posting)) return;
  const others = bank.postings.filter((other) => stands(other) && !bank.isUndone(other));
  if (others.some((other) => other.args.wish === wish && other.args.undoes === undoes)) {
    yield `repeated write: ${action} ${wish}`;
  }
  if (!store.statesOf(key).some((state) => state === "started" || state === "unknown")) {
    yield `ledger disagrees: ${action} ${wish} is booked, and has no open entry`;
  }
  if (undoes !== undefined && !bank.under(undoes).some((other) => other.service === service && wasApplied(other))) {
    yield `wrong compensation: ${wish} was never applied there`;
  }
  if (action === "ship" && others.some((other) => other.action === action && other.args.order_id === order_id)) {
    yield `guard passed: ${order_id} was shipped twice`;
  }
  // A restored store cannot count what it has lost.
  const ofUser = [posting, ...others].filter((each) => !each.isLost && ownerOf(each.args) === ownerOf(args));
  const ofOrder = ofUser.filter((each) => each.args.order_id === order_id);
  if (total(ofUser, "refund", "coupon") > CAPS.user) yield `cap exceeded: ${ownerOf(args)}`;
  if (total(ofOrder, "refund") > CAPS.order) yield `cap exceeded: ${order_id}`;
}

/** Follows the runs' entries and the ledger's moves. */
export class LedgerWatch {
  readonly #args = new Map<string, Args>();
  readonly #reservedWhileStopped = new Set<string>();

  *checkEntry({ event }: Entry, release: Release | undefined) {
    if (event.type !== "write_started" || event.attempt > 1) return;
    const args = event.args as Args;
    this.#args.set(event.id ?? event.key, args);
    if (release && event.tool === "refund" && forbids(release, args)) yield `live rule passed: ${args.wish}`;
  }

  *checkMove({ id, key, from, to, isStopped, inDoubt }: Move, bank: Bank) {
    if (to === "reserved") this.#reservedWhileStopped[isStopped ? "add" : "delete"](id);
    if (from === "reserved" && to === "started") {
      const args = this.#args.get(id);
      if (this.#reservedWhileStopped.has(id)) yield `write while stopped: ${args?.wish}`;
      if (args && !args.undoes && inDoubt.includes(args.order_id)) yield `write beside one in doubt: ${args.wish}`;
    }
    const theirs = bank.under(key);
    const isTrue = {
      applied: theirs.some(wasApplied),
      pending: theirs.length > 0,
      failed: from === "reserved" || !theirs.some((posting) => stands(posting) && !posting.isLost),
      reversed: !theirs.some(stands),
    }[to as string];
    if (isTrue === false) {
      yield `ledger disagrees: ${this.#args.get(id)?.wish} went from ${from} to ${to}, and is ${theirs.at(-1)?.state ?? "not"} there`;
    }
  }
}

// The network between a server and the services.
import type { JsonObject } from "../../../src/core/json.js";
import { aborted, networkFault, statusFailure } from "../../../src/loop/tools/failures.js";
import { LateCalls } from "../../../src/loop/tools/late-calls.js";
import type { ToolOutcome, Transport } from "../../../src/loop/tools/transport.js";
import type { Bank } from "./bank.js";
import { type Args, DEADLINE_MS, TIMEOUT_MS, WAIT_MS } from "./desk.js";
import { count, later, mishap, type Process, type World } from "./process.js";

/** With these the service does nothing. */
const BEFORE = ["unreachable", "429", "503", "500 before", "reset before", "hang before"];
const FAULTS = [...BEFORE, "500 after", "reset after", "hang after", "reset during", "504 during"];
const WRITE_FAULTS = [...FAULTS, "429", "429", ...Array<string>(7).fill("slow")];
/** Even where servers are sound, some must fail while they listen for a late answer. */
const SLOW_ODDS = { crash: 0.1, freeze: 0.05 };

/**
 * A service may take any time over a write while its caller listens. Once the connection is lost, or the caller's
 * process falls silent, it acts within the tool's `reconcile.wait`, and often at the very end of that.
 */
export function transportFor(url: string, process: Process, world: World, bank: Bank): Transport {
  const { clock, dice, odds, seen } = world;
  const [service, action] = url.split("/").slice(2);
  const what = { get_order: "a query", find: "a reconcile" }[action] ?? "a write";
  const lateCalls = new LateCalls();

  function receive(args: JsonObject, sent: { key: string; calledAt: number; wasHeldUp: boolean }) {
    if (action === "get_order") return () => bank.order(String(args.order_id));
    if (action === "find") return () => bank.find(service, String(args.idempotency_key));
    return bank.receive({ service, action, args: args as Args, ...sent });
  }

  function workMs(fault: string): number {
    if (fault === "slow" || fault.endsWith("during"))
      return dice.between(dice.pick([TIMEOUT_MS, DEADLINE_MS]), 2 * DEADLINE_MS);
    return dice.chance(fault ? 0.5 : 0.9) ? dice.between(0, 3) : dice.between(TIMEOUT_MS - 20, TIMEOUT_MS + 5);
  }

  return {
    close: async () => lateCalls.close(),
    call(args, { signal, idempotencyKey: key }, onLate) {
      const isWrite = what === "a write";
      const isFaulty = mishap(
        world,
        isWrite ? odds.toolFault : action === "find" ? odds.lookUpFault : odds.toolFault / 3,
      );
      const fault = isFaulty ? dice.pick(isWrite ? WRITE_FAULTS : FAULTS) : "";
      if (fault) count(seen, `tool faults: ${fault}`);
      const { freezes } = process;
      const calledAt = clock.now;
      let isSent = false;

      function exchange(connection: AbortSignal, resolve: (outcome: ToolOutcome) => void) {
        const reset = networkFault("ECONNRESET", true);
        const answer = (outcome: ToolOutcome, afterMs = dice.between(0, 2)) =>
          process.after(afterMs, () => process.pass([`before ${what} is answered`], () => resolve(outcome)));
        const end = (done: ToolOutcome) => {
          if (fault.startsWith("hang")) answer(reset, dice.between(TIMEOUT_MS, 2 * DEADLINE_MS));
          else answer(fault.startsWith("500") ? statusFailure(500, null) : fault.startsWith("reset") ? reset : done);
        };
        if (connection.aborted) return;
        if (fault === "unreachable") return answer(networkFault("ECONNREFUSED", false));
        isSent = true;
        if (fault === "429" || fault === "503") {
          return answer(statusFailure(Number(fault), null, { "retry-after": String(dice.pick([1, 1, 2, 8])) }));
        }
        if (BEFORE.includes(fault)) return end(reset);

        let finish: (() => ToolOutcome) | undefined = receive(args, {
          key,
          calledAt,
          wasHeldUp: process.freezes > freezes,
        });
        const act = () => {
          if (!finish) return;
          const done = finish();
          finish = undefined;
          process.onSilence.delete(cutOff);
          if (isWrite && clock.now - calledAt > DEADLINE_MS) count(seen, "writes slower than a deadline");
          if (!fault.endsWith("during")) end(done);
        };
        const cutOff = () => {
          process.onSilence.delete(cutOff);
          if (finish) later(world, dice.chance(0.5) ? WAIT_MS - 1 : dice.between(0, WAIT_MS - 1), act);
        };
        later(world, workMs(fault), act);
        process.onSilence.add(cutOff);
        connection.addEventListener("abort", cutOff);
        if (fault.endsWith("during")) {
          later(world, dice.between(0, dice.pick([3, 3000])), () => {
            cutOff();
            answer(fault.startsWith("504") ? statusFailure(504, null) : reset);
          });
        }
        process.pass([`while the service has ${what}`], () => {});
        if (fault !== "slow") return;
        const stumble = () => finish && process.pass(["while the service is slow with a write"], () => {}, SLOW_ODDS);
        process.after(dice.between(0, DEADLINE_MS), stumble);
      }

      const send = (connection: AbortSignal) =>
        new Promise<ToolOutcome>((resolve) => {
          if (connection.aborted) return resolve(aborted(connection, false));
          connection.addEventListener("abort", () => resolve(aborted(connection, isSent)));
          process.after(0, () => process.pass([`before ${what} leaves`], () => exchange(connection, resolve)));
        });
      return lateCalls.run(signal, () => isSent, send, onLate);
    },
  };
}

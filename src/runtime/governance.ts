import { setTimeout as sleep } from "node:timers/promises";
import { Miner } from "../governance/mining/miner.js";
import { Reporter } from "../governance/reports/reporter.js";
import type { Host } from "../governance/rollout/host.js";
import { Stages } from "../governance/rollout/rollouts.js";
import type { Log } from "../harness/log.js";
import type { LiveProject } from "./project/live.js";
import { compileWith } from "./project/versions.js";

/** A change in the store reaches every process within a second. */
const FOLLOW_EVERY_MS = 250;
const WATCH_EVERY_MS = 2000;
/** Watching a large canary takes no more than this share of the time. */
const WATCH_SHARE = 0.05;

/** Every process follows the store's versions. A server also watches the canaries. */
export function startStages(project: LiveProject, log: Log, { background }: { background: boolean }) {
  const { store, current, refresh } = project;
  const closing = new AbortController();
  const { signal } = closing;
  const host: Host & { store: typeof store } = {
    store,
    current,
    refresh,
    compileWith: (name, config, origin) => compileWith(current(), { [name]: config }, origin),
  };
  const stages = new Stages(host, signal);
  const miner = new Miner(host, signal);

  /** A fault that lasts is logged once. `work` gives the next wait. */
  async function repeat(doing: string, everyMs: number, work: () => Promise<number | undefined>): Promise<void> {
    let isFailing = false;
    for (let waitMs = everyMs; await sleep(waitMs, true, { signal, ref: false }).catch(() => false); ) {
      try {
        waitMs = Math.max(everyMs, (await work()) ?? 0);
        isFailing = false;
      } catch (err) {
        if (!isFailing && !signal.aborted) log.error({ err }, `A fault while ${doing}.`);
        isFailing = true;
      }
    }
  }

  async function watch(): Promise<number | undefined> {
    if (current().canaries.size === 0) return undefined;
    const began = performance.now();
    for (const stopped of await stages.stopBreaches()) log.warn(stopped, "A canary breached, and was rolled back.");
    return (performance.now() - began) / WATCH_SHARE;
  }

  const chores = [repeat("following the rules' versions", FOLLOW_EVERY_MS, () => refresh().then(() => undefined))];
  if (background) chores.push(repeat("watching a canary", WATCH_EVERY_MS, watch));
  return {
    stages,
    miner,
    reporter: new Reporter(host, miner, signal),
    async close() {
      closing.abort();
      await Promise.all(chores);
    },
  };
}

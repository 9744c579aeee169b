import { setImmediate as yieldTurn } from "node:timers/promises";
import { replay } from "../../../src/audit/replay.js";
import { canonicalJson } from "../../../src/core/canonical-json.js";
import { sha256 } from "../../../src/core/hash.js";
import { entryOf, type JournalRecord } from "../../../src/loop/journal/record.js";
import { auditStoreOn, graphStoreOn } from "../../../src/runtime/ports.js";
import type { Project } from "../../../src/runtime/project/project.js";
import { connect } from "../../../src/storage/sqlite/connection.js";
import { checkAnswers, checkLedger, checkLeftovers, checkTotals, checkWrites, WATCH_UNKNOWN } from "./checks.js";
import { Clock } from "./clock.js";
import { Cluster, type Parts } from "./cluster.js";
import { directDatabase } from "./database.js";
import { compileDesk } from "./desk.js";
import { Dice } from "./dice.js";
import { People } from "./people.js";
import { count, sum, type Tally, type World } from "./process.js";
import { Bank } from "./services.js";

const TROUBLE_MS = 15_000;
const GIVE_UP_MS = 300_000;

export interface Report {
  runs: number;
  reached: Tally;
  crashes: Tally;
  seen: Tally;
  /** Each starts with its kind, and ends with its seed. */
  violations: string[];
  /** A hash of all that was journaled. */
  fingerprint: string;
}

interface Options {
  runs: number;
  firstSeed?: number;
  wrap?: Parts["wrap"];
  /** Any change to the Loop deals the chances anew. While this names something, up to four times the runs are made. */
  missing?(report: Report): string[];
}

/** Simulates one deployment after another, each from its own seed, until they have had so many runs. */
export async function simulate(options: Options): Promise<Report> {
  const { runs, firstSeed = Number(process.env.TROIKA_SEED ?? 1), wrap = (database) => database } = options;
  const project = await compileDesk();
  const report: Report = { runs: 0, reached: {}, crashes: {}, seen: {}, violations: [], fingerprint: "" };
  const wanted = () => (options.missing?.(report).length ? 4 * runs : runs);
  for (let seed = firstSeed; report.runs < wanted(); seed++) {
    const { world, journal } = await deployment(seed, project, wrap);
    for (const tally of ["reached", "crashes", "seen"] as const) report[tally] = sum([report[tally], world[tally]]);
    count(report.seen, "deployments");
    for (const { event } of journal) {
      if (event.type === "run_started") report.runs++;
      if (event.type === "run_finished") count(report.seen, `runs ${event.outcome.status}`);
      if (event.type === "run_resumed") count(report.seen, `resumed after ${event.cause}`);
      if (event.type === "write_unknown") count(report.seen, "writes unknown");
      if (event.type === "write_resolved") count(report.seen, `verdicts by ${event.by}`);
      if (event.type === "write_refused" || event.type === "call_refused") count(report.seen, `refused ${event.code}`);
    }
    report.violations.push(...world.violations.map((violation) => `${violation} (seed ${seed})`));
    report.fingerprint = sha256(report.fingerprint + JSON.stringify(journal));
    await yieldTurn();
  }
  return report;
}

async function deployment(seed: number, { agents, needs }: Project, wrap: Parts["wrap"]) {
  const dice = new Dice(seed);
  const clock = new Clock();
  const odds = {
    crash: dice.pick([0.01, 0.03, 0.06]),
    freeze: dice.pick([0, 0.03, 0.1]),
    storeFault: dice.pick([0, 0, 0.003, 0.01]),
    toolFault: dice.pick([0.05, 0.2, 0.4]),
    untilAt: clock.now + TROUBLE_MS,
  };
  const world: World = { clock, dice, odds, reached: {}, crashes: {}, seen: {}, violations: [] };
  const db = connect(":memory:", "writer");
  db.exec(WATCH_UNKNOWN);
  const direct = directDatabase(db);
  for (const { hash, plan } of agents.values()) await direct.write("savePlan", { hash, text: canonicalJson(plan) });
  await graphStoreOn(direct).prepare(needs);
  const parts = { agents, direct, bank: new Bank(world), wrap };

  const people = await clock.run(dice, async () => {
    const people = new People(world, new Cluster(world, parts, dice.between(1, 3)), parts);
    let areCallersDone = false;
    const talks = Array.from({ length: 4 }, () => people.converse());
    void Promise.all([...talks, people.score(), people.score()]).then(() => {
      areCallersDone = true;
    });
    const giveUpAt = clock.now + GIVE_UP_MS;
    // A frozen server may yet wake and send something, so the end must be quiet for longer than any freeze.
    for (let quietMs = 0; quietMs < 7000 && clock.now < giveUpAt; ) {
      await clock.sleep(500);
      people.attend(await direct.read("openTasks", { limit: 100 }));
      quietMs = areCallersDone && checkLeftovers({ db }).next().done ? quietMs + 500 : 0;
      if (quietMs > 0) odds.untilAt = Math.min(odds.untilAt, clock.now);
    }
    return people;
  });

  const records = db.prepare<[], JournalRecord>("SELECT * FROM records ORDER BY position").all();
  const journal = records.flatMap((record) => entryOf(record) ?? []);
  const aftermath = { db, journal, ledger: parts.bank.ledger, people };
  for (const check of [checkLedger, checkWrites, checkAnswers, checkLeftovers, checkTotals]) {
    world.violations.push(...check(aftermath));
  }
  // Replay is given the store alone: it has no way to a model or a tool.
  const { runs, diverged, differences } = await replay(auditStoreOn(direct));
  if (diverged > 0) world.violations.push(`replay diverged: ${differences[0].run_id} ${differences[0].message}`);
  count(world.seen, "runs replayed", runs);
  count(world.seen, "writes applied", aftermath.ledger.length);
  db.close();
  return { world, journal };
}

import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { safeTime, timeAfter } from "../../src/loop/clock.js";
import { startServer } from "../support/cli.js";
import { HANG } from "../support/mock-service.js";
import { eventually, isOnPostgres, journalOf, withStore } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";
import { charge, till } from "./till.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** Steps `Date.now` in every thread of the servers that are started with `env`. */
function steppedClock() {
  const dir = tempFolder({
    offset: "0",
    "clock.cjs": `const real = Date.now;
      Date.now = () => real() + Number(require("node:fs").readFileSync(__dirname + "/offset", "utf8"));`,
  });
  return {
    env: { NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(join(dir, "clock.cjs"))}` },
    step(ms: number) {
      writeFileSync(join(dir, "next"), String(ms));
      renameSync(join(dir, "next"), join(dir, "offset"));
    },
  };
}

const valueIn = (dir: string, query: string) => Number(withStore(dir, (db) => db.prepare(query).pluck().get()));

/** Resolves once the server has twice looked for what to expire. A dead worker's row goes each time. */
async function expiriesPassed(dir: string) {
  for (let round = 0; round < 2; round++) {
    withStore(dir, (db) => db.prepare("INSERT INTO workers VALUES ('dead', 0, 0)").run());
    await eventually(() => expect(valueIn(dir, "SELECT COUNT(*) FROM workers WHERE id = 'dead'")).toBe(0));
  }
}

describe("a server whose clock steps", () => {
  const project = { audit: { retention: "365d", checkpoint_every: "1s" } };

  it("loses no session, key or approval when it runs ahead, also across a restart", async () => {
    const clock = steppedClock();
    const { dir, service } = await till({ service: () => ({}), project, charge: { approval: 'args.order_id == "B"' } });
    const first = await startServer(dir, clock);
    const { answer } = await charge(first, "A");
    await charge(first, "B");
    await first.stop();

    clock.step(400 * DAY);
    const server = await startServer(dir, clock);
    expect((await charge(server, "A")).answer.run_id).toBe(answer.run_id);
    await expiriesPassed(dir);
    clock.step(0);

    expect((await charge(server, "A")).answer.run_id).toBe(answer.run_id);
    expect([(await charge(server, "B")).answer.status, service.calls.length]).toEqual(["waiting", 1]);
  });

  it("loses nothing of what it stored while it ran behind", async () => {
    const clock = steppedClock();
    const { dir, service } = await till({ service: () => ({}), project });
    const server = await startServer(dir, clock);
    await eventually(() => expect(valueIn(dir, "SELECT COUNT(*) FROM clock")).toBe(1));
    clock.step(-400 * DAY);
    const { answer } = await charge(server, "A");
    clock.step(0);
    await expiriesPassed(dir);
    expect([(await charge(server, "A")).answer.run_id, service.calls.length]).toEqual([answer.run_id, 1]);
  });

  it.each([DAY, -DAY])(
    "by %i ms in the middle of a run makes its write in time, with no record to spare",
    async (ms) => {
      const clock = steppedClock();
      const { dir } = await till({ service: () => ({}), onModel: () => clock.step(ms) });
      const { answer } = await charge(await startServer(dir, clock), "A");
      expect(answer).toMatchObject({ status: "completed", actions: [{ status: "applied" }] });
      expect(journalOf(dir).filter(({ type }) => type !== "operator_acted")).toHaveLength(7);
    },
  );

  // There, leases go by the database's clock.
  it.skipIf(isOnPostgres)("revives no dead server's lease", async () => {
    const clock = steppedClock();
    const { dir, service } = await till({ service: () => HANG });
    const first = await startServer(dir, clock);
    charge(first, "A").catch(() => {});
    await eventually(() => expect(service.calls).toHaveLength(1));
    await first.stop("SIGKILL");
    clock.step(-HOUR);
    expect((await charge(await startServer(dir, clock), "A")).answer.unknown_writes).toHaveLength(1);
  });
});

describe("the trusted time", () => {
  afterEach(() => void vi.useRealTimers());

  it.each([3 * DAY, -3 * DAY])("follows a clock that is off by %i ms only once that has lasted an hour", (ms) => {
    const start = Date.UTC(2026, 0, 10);
    let trusted = { at: start, doubted_ms: 0 };
    vi.useFakeTimers({ toFake: ["Date"], now: start + ms });
    for (let minutes = 1; minutes < 60; minutes++) {
      vi.advanceTimersByTime(MINUTE);
      trusted = timeAfter(trusted, MINUTE);
    }
    expect(trusted.at).toBe(start + 59 * MINUTE);
    expect(safeTime(trusted)).toBe(Math.min(Date.now(), start + 64 * MINUTE));
    expect(timeAfter(trusted, MINUTE)).toEqual({ at: Date.now(), doubted_ms: 0, isForced: true });
  });
});

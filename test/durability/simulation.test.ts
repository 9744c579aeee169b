import { describe, expect, it } from "vitest";
import { breachesWithout, type Defence, expectPromisesKept, missingTroubles } from "./sim/expectations.js";
import { simulate } from "./sim/simulate.js";

/** Those whose lack shows within a few deployments. The slow tests take out each. */
const QUICK: Defence[] = ["the hold on a pending write", "the rule on repeats", "caps given back at a reversal"];

describe("a simulation with crashes, slow services, deploys, restores and clock steps", { timeout: 300_000 }, () => {
  it("repeats no write, agrees with the services, loses no answer, leaks nothing and replays, in 300 runs", async () => {
    expectPromisesKept(await simulate({ runs: 300, missing: missingTroubles }));
  });

  it.each(QUICK)("finds breaches without %s", async (defence) => {
    await breachesWithout(defence, 1);
  });

  it("journals the very same events for the same seed, and others for another", async () => {
    const fingerprintOf = async (firstSeed: number) => (await simulate({ runs: 1, firstSeed })).fingerprint;
    const first = await fingerprintOf(7);
    expect(await fingerprintOf(8)).not.toBe(first);
    expect(await fingerprintOf(7)).toBe(first);
  });
});

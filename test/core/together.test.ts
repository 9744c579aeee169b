import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, it } from "vitest";
import { together } from "../../src/core/together.js";

it("gives the parts' results in their order", async () => {
  expect(await together([nextTurn("slow"), undefined, Promise.resolve("quick")])).toEqual(["slow", undefined, "quick"]);
});

it("fails with the first fault, but only once the other parts have ended", async () => {
  let hasEnded = false;
  const slow = nextTurn().then(() => {
    hasEnded = true;
    throw new Error("second");
  });
  await expect(together([slow, Promise.reject(new Error("first"))])).rejects.toThrow("first");
  expect(hasEnded).toBe(true);
});

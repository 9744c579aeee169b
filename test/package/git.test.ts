import { realpathSync } from "node:fs";
import { expect, it } from "vitest";
import { findProgram } from "../support/programs.js";
import { gitUrl, strangersMachine, tryEverything } from "./stranger.js";

const node24 = findProgram("node24");

it.skipIf(!node24)("installs from a git URL on Node 24", async () => {
  const machine = strangersMachine(realpathSync(node24));
  expect(await machine.run("node", ["--version"])).toMatch(/^v24\./);
  await machine.install(await gitUrl(machine));
  await tryEverything(machine);
});

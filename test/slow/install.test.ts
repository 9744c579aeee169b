import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gitUrl, pack, ROOT, strangersMachine, tryEverything, tryFraud } from "../package/stranger.js";
import { findProgram } from "../support/programs.js";

const node24 = findProgram("node24");

it("installs from a git URL", async () => {
  const machine = strangersMachine();
  await machine.install(await gitUrl(machine));
  await tryEverything(machine);
});

it.skipIf(!node24)("installs from npm pack on Node 24", async () => {
  const machine = strangersMachine(realpathSync(node24));
  expect(await machine.run("node", ["--version"])).toMatch(/^v24\./);
  await machine.install(await pack(machine));
  await tryEverything(machine);
});

it.skipIf(!node24)("serves from what the image's build stages", async () => {
  const machine = strangersMachine(realpathSync(node24));
  const [source, staged] = [join(machine.dir, "source"), join(machine.dir, "staged")];
  await machine.run("git", ["clone", "--quiet", ROOT, source]);
  await machine.run("deploy/stage", [staged], source);
  await tryFraud(machine, join(staged, "dist/cli/main.js"));
});

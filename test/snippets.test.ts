import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { startNode } from "./support/cli.js";
import { tempFolder } from "./support/temp.js";

it("runs the library's snippet as a package's user, and prints what its comment says", async () => {
  const [, snippet = ""] = /```ts\n(.*?)```/s.exec(readFileSync("docs/library.md", "utf8")) ?? [];
  const dir = tempFolder({ "main.mjs": snippet });
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(resolve("."), join(dir, "node_modules", "troika-runtime"), "junction");
  const [, promised] = /console\.log.*\/\/ (.*)/.exec(snippet) ?? [];
  expect(await startNode(["main.mjs"], { cwd: dir }).ended).toEqual({ code: 0, stdout: `${promised}\n`, stderr: "" });
});

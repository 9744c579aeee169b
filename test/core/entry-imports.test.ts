import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, it } from "vitest";

/** The packages and Node's modules that a built file loads at its start, through its own files too. */
function importsOf(entry: string): string[] {
  const files = new Set([resolve(entry)]);
  const names = new Set<string>();
  for (const file of files) {
    for (const [, name = ""] of readFileSync(file, "utf8").matchAll(
      /^(?:import|export) (?:[^;]*?from )?"([^"]+)";/gm,
    )) {
      if (name.startsWith(".")) files.add(resolve(dirname(file), name));
      else names.add(name);
    }
  }
  return [...names].sort();
}

it("starts a thread of the store without the libraries that check projects", () => {
  const libraries = importsOf("dist/storage/sqlite/thread.js").filter((name) => !name.startsWith("node:"));
  expect(libraries).toEqual(["better-sqlite3", "lru-cache"]);
});

it("needs none of Node's modules in the subgraph handler's export", () => {
  expect(importsOf("dist/subgraph.js")).toEqual(["zod"]);
});

it("leaves `fetch` with Node's own pool of connections", () => {
  const script = `const { Agent } = (await import("./dist/core/lazy.js")).undici();
    console.log(globalThis[Symbol.for("undici.globalDispatcher.1")] instanceof Agent);`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("false\n");
});

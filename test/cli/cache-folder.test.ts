import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { troika } from "../support/cli.js";
import { tempFolder } from "../support/temp.js";

const toolNamed = (name: string) => `export const ${name} = (): number => 1;`;
const project = () =>
  tempFolder({
    "troika.yaml": `
tools: [{ name: count, kind: query, description: Counts., module: "tools.ts#count" }]
agents: { a: { subgraphs: [s] } }
subgraphs: { s: { decide: [{ decision: approve }] } }`,
    "tools.ts": toolNamed("count"),
    file: "",
  });

it("keeps compiled tools where only their user can read them, and takes up an edit", async () => {
  const dir = project();
  const env = { XDG_CACHE_HOME: tempFolder() };
  const kept = join(env.XDG_CACHE_HOME, "troika/tools");

  expect(await troika(["check", dir], { env })).toMatchObject({ code: 0 });
  expect(readdirSync(kept)).toHaveLength(1);
  expect(statSync(kept).mode & 0o777).toBe(0o700);

  writeFileSync(join(dir, "tools.ts"), toolNamed("tally"));
  const { stdout, stderr } = await troika(["check", dir], { env });
  expect(stdout + stderr).toContain("It exports tally");
});

it("does without a cache folder that cannot be made", async () => {
  const dir = project();

  expect(await troika(["check", dir], { env: { XDG_CACHE_HOME: join(dir, "file") } })).toMatchObject({ code: 0 });
});

import { expect, it } from "vitest";
import { startNode } from "../../support/cli.js";
import { tempFolder } from "../../support/temp.js";
import { fraudProject } from "../support.js";

const INDEX = new URL("../../../dist/index.js", import.meta.url).href;
const SCRIPT = `
  import { createRequire } from "node:module";
  import { createRuntime } from ${JSON.stringify(INDEX)};
  const runtime = await createRuntime(".");
  await runtime.serve({ port: 0 });
  console.log(Object.keys(createRequire(import.meta.url).cache).join("\\n"));
  await runtime.close();`;

it.each([
  { keys: {}, loaded: [] },
  { keys: { grpc: { port: 0 } }, loaded: ["@grpc", "protobufjs"] },
])("loads only the libraries $loaded for $keys, and ends by itself", async ({ keys, loaded }) => {
  const cwd = tempFolder({ "troika.yaml": JSON.stringify(fraudProject(keys)), "main.mjs": SCRIPT });
  const { code, stdout } = await startNode(["main.mjs"], { cwd }).ended;
  const found = ["@grpc", "mqtt", "protobufjs"].filter((name) => stdout.includes(`node_modules/${name}/`));
  expect([code, found]).toEqual([0, loaded]);
});

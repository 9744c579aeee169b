import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { parse } from "dotenv";
import { SignJWT } from "jose";
import { expect, onTestFinished } from "vitest";
import { resultsIn } from "../loop/shop.js";
import { mockModel } from "../support/mock-model.js";
import { tempFolder } from "../support/temp.js";

export const ROOT = resolve(import.meta.dirname, "../..");

const PROGRAM = `import { createRuntime, type Answer } from "troika-runtime";
import { createClient } from "troika-runtime/client";
import { createSubgraphHandler } from "troika-runtime/subgraph";
import { scriptedModel } from "troika-runtime/testing";

const tools = [{ name: "look", kind: "query" as const, run: (args: { id: string }) => args.id }];
const models = { main: scriptedModel(["Hi."]) };
const runtime = await createRuntime({ tools, agents: { desk: { model: "main" } } }, { models });
const answer: Answer = await runtime.invoke({ agent: "desk", input: { message: "Hello" } });
// @ts-expect-error An agent's steps are a number.
export const faulty = () => createRuntime({ agents: { desk: { max_steps: "many" } } });
console.log(answer.output.message, typeof createClient, typeof createSubgraphHandler);
await runtime.close();
`;

/** An empty folder outside the checkout, and a shell whose Node is this one. */
export function strangersMachine(node = process.execPath) {
  const dir = tempFolder({
    "package.json": '{ "private": true, "type": "module", "allowScripts": { "better-sqlite3": true } }',
  });
  // What `npm test` sets would point a second npm at the checkout.
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_/.test(name));
  const PATH = [join(dir, "node_modules/.bin"), dirname(node), process.env.PATH].join(delimiter);
  // With Node's own headers, compiling SQLite downloads nothing.
  const prefix = resolve(node, "../..");
  const headers = existsSync(join(prefix, "include/node")) ? { npm_config_nodedir: prefix } : {};
  // Unoptimised, SQLite compiles in a fraction of the time.
  const env = { ...Object.fromEntries(inherited), PATH, ...headers, CFLAGS: "-O0", CXXFLAGS: "-O0" };
  const run = async (command: string, args: string[], cwd = dir) =>
    (
      await promisify(execFile)(command, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
        throw new Error(`${error.message}\n${error.stdout}`);
      })
    ).stdout;

  async function serve(project: string, more: object = {}, command = "troika") {
    const child = spawn(command, ["serve", project, "--port", "0", "--log-level", "warn"], {
      cwd: dir,
      env: { ...env, ...more },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const ended = once(child, "close");
    onTestFinished(async () => void (child.kill() && (await ended)));
    const [line] = await Promise.race([once(child.stdout, "data"), ended]);
    const [url] = /http\S+/.exec(String(line));
    const invoke = async (key: string, body: object, headers: object = {}) => {
      const init = {
        method: "POST",
        headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
      };
      return (await fetch(`${url}/v1/agent/invoke`, { ...init, body: JSON.stringify(body) })).json();
    };
    return { url, invoke, keys: parse(readFileSync(join(dir, project, ".env"))) };
  }
  const install = (...args: string[]) => run("npm", ["install", "--no-audit", "--no-fund", ...args]);
  return { dir, run, install, serve };
}

type Machine = ReturnType<typeof strangersMachine>;

export async function pack({ dir, run }: Machine): Promise<string> {
  const printed = await run("npm", ["pack", "--silent", "--pack-destination", dir], ROOT);
  return join(dir, printed.trim().split("\n").at(-1));
}

/** A repository whose one commit has the checkout's files as they are now. */
export async function gitUrl({ run }: Machine): Promise<string> {
  const repository = tempFolder();
  const git = (...args: string[]) => run("git", ["--git-dir", repository, "--work-tree", ROOT, ...args], ROOT);
  await run("git", ["init", "--quiet", "--bare", repository]);
  await git("add", "--all");
  await git("-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "-qm", "Test");
  return `git+${pathToFileURL(repository)}`;
}

export async function tryFraud({ run, serve }: Machine, command = "troika"): Promise<void> {
  await run(command, ["init", "my risk"]);
  await run(command, ["check", "my risk"]);
  await run(command, ["test", "my risk"]);
  const { url, invoke, keys } = await serve("my risk", {}, command);
  const input = { order_id: "ORD00000001", user_id: "U1", amount: 20 };
  expect(await invoke(keys.GATEWAY_KEY, { agent: "fraud", input })).toMatchObject({
    status: "completed",
    decided_by: "graph",
  });
  expect(
    await invoke(keys.GATEWAY_KEY, { agent: "fraud", input: { ...input, user_id: "os.popen('ls')" } }),
  ).toMatchObject({ code: "INPUT_REJECTED" });

  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(`${url}/console/`)).text());
  expect((await fetch(new URL(script, `${url}/console/`))).headers.get("content-type")).toContain("javascript");
}

async function trySupport({ run, serve }: Machine): Promise<void> {
  await run("troika", ["init", "desk", "--template", "support"]);
  await run("troika", ["check", "desk"]);
  const model = await mockModel([{ calls: [{ tool: "get_account", args: {} }] }, "Here it is."]);
  const { invoke, keys } = await serve("desk", { MODEL_URL: model.url });
  const token = await new SignJWT({ sub: "U1" })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("1h")
    .sign(Buffer.from(keys.JWT_KEY));
  const answer = await invoke(
    keys.SHOP_KEY,
    { agent: "support", input: { message: "My account?" } },
    { "x-user-token": token },
  );
  expect([answer.output, resultsIn(model.requests[1])]).toMatchObject([
    { message: "Here it is." },
    [{ status: "success" }],
  ]);
}

async function tryLibrary({ dir, run }: Machine): Promise<void> {
  writeFileSync(join(dir, "program.ts"), PROGRAM);
  const types = ["--typeRoots", join(ROOT, "node_modules/@types"), "--types", "node"];
  await run("node", [
    join(ROOT, "node_modules/typescript/bin/tsc"),
    "program.ts",
    "--strict",
    "--module",
    "nodenext",
    ...types,
  ]);
  expect(await run("node", ["program.js"])).toBe("Hi. function function\n");
}

/** Both templates, the console, the sandbox, a `.ts` tool, and the library with its types. */
export async function tryEverything(machine: Machine): Promise<void> {
  await tryFraud(machine);
  await trySupport(machine);
  await tryLibrary(machine);
  const { peerDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(Object.keys(peerDependencies).filter((name) => existsSync(join(machine.dir, "node_modules", name)))).toEqual(
    [],
  );
}

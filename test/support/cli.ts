import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { storeVariables } from "./default-store.js";

export const CLI = resolve(import.meta.dirname, "../../dist/cli/main.js");

interface Options {
  /** Over the test's own environment. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

interface Ended {
  /** Null when a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

interface Started {
  child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
  ended: Promise<Ended>;
  /** Rejects if the process ends first. */
  printed(pattern: RegExp, stream?: "stdout" | "stderr"): Promise<RegExpExecArray>;
  stop(signal?: NodeJS.Signals): Promise<Ended>;
}

/** The process is killed when the test ends. */
export function startProgram(program: string, args: string[], { env, cwd }: Options = {}): Started {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, "close").then(([code]): Ended => ({ code, ...output }));
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => void (await stop("SIGKILL")));

  const printed: Started["printed"] = (pattern, stream = "stdout") =>
    new Promise((found, reject) => {
      const look = () => {
        const match = pattern.exec(output[stream]);
        if (!match) return;
        child[stream].off("data", look);
        found(match);
      };
      child[stream].on("data", look);
      look();
      ended.then(() => reject(new Error(`It ended without printing ${pattern}.\n${output.stderr}`)), reject);
    });
  return { child, output, ended, printed, stop };
}

export const startNode = (args: string[], options?: Options): Started => startProgram(process.execPath, args, options);

export const startTroika = (args: string[], options: Options = {}): Started =>
  startNode([CLI, ...args], { ...options, env: { ...storeVariables(args, options.cwd), ...options.env } });

/** Runs the built command to its end. */
export function troika(args: string[], options: Options & { stdin?: string } = {}): Promise<Ended> {
  const { child, ended } = startTroika(args, options);
  child.stdin.end(options.stdin);
  return ended;
}

/** Runs `troika serve` on a free port, and resolves once it listens. */
export async function startServer(dir: string, options: Options & { args?: string[] } = {}) {
  const server = startTroika(["serve", dir, "--port", "0", ...(options.args ?? [])], options);
  const [, url = ""] = await server.printed(/Listening on (\S+)\n/);
  return { ...server, url };
}

export const jsonLines = (text: string) => text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));

// Starts the servers that are measured, and reads what they use from /proc.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const MS_A_TICK = 10;
const TELEMETRY_OFF = {
  DO_NOT_TRACK: "1",
  K6_NO_USAGE_REPORT: "true",
  LANGCHAIN_TRACING_V2: "false",
  LANGSMITH_TRACING: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
};

export const inRepo = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const TROIKA = inRepo("dist/cli/main.js");
export const KEY = "the-key-of-the-benchmark-source";

/** V8 sizes its heap by the machine, and on a large one it collects so late that resident memory says little. */
export const heapOf = (mb) => ({ NODE_OPTIONS: `--max-old-space-size=${mb} --max-semi-space-size=16` });

/** Else V8 drops the compiled code of a server that waits for its turn, and the next round pays to make it again. */
export const STAY_WARM = ["--no-memory-reducer"];

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** The fields of /proc/PID/stat, from the state on. Undefined once the process has gone. */
function statOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
  } catch {
    return undefined;
  }
}

/** User and system time of all of a process's threads, and of the children that it has waited for. */
export const cpuMsOf = (pid) => (statOf(pid) ?? []).slice(11, 15).reduce((sum, ticks) => sum + ticks * MS_A_TICK, 0);

const waitedForMs = () =>
  statOf(process.pid)
    .slice(13, 15)
    .reduce((sum, ticks) => sum + ticks * MS_A_TICK, 0);

export const childrenOf = (pid) =>
  readdirSync("/proc").filter((name) => /^\d+$/.test(name) && statOf(name)?.[1] === pid);

/** Resident megabytes: now, or with VmHWM at the most. */
export function memoryOf(pid, field = "VmRSS") {
  try {
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

/** What a process has had to fetch from the disk, since the page cache lacked it. */
export const diskKbOf = (pid) => Number(/read_bytes: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]) / 1024;

/** Standard error goes to the file `log`, as a service's does. */
export function launch(program, args, { env, log, stdout = "pipe", ...options }) {
  const errors = openSync(log, "w");
  const child = spawn(program, args, {
    env: { ...process.env, ...TELEMETRY_OFF, ...env },
    stdio: ["ignore", stdout, errors],
    ...options,
  });
  closeSync(errors);
  running.add(child);
  const ended = once(child, "close").finally(() => running.delete(child));
  const failure = () => new Error(`${program} ${args.join(" ")} ended.\n${readFileSync(log, "utf8").slice(-3000)}`);
  async function stop(signal = "SIGTERM") {
    child.kill(signal);
    await ended;
  }
  return { child, ended, failure, stop };
}

/** Starts a Node program that prints `{ url }` as a line of JSON once it listens. */
export async function startServer(args, { nodeFlags = [], ...options }) {
  const began = performance.now();
  const { child, ended, failure, stop } = launch(process.execPath, [...nodeFlags, ...args], options);
  const [line] = await Promise.race([once(child.stdout, "data"), ended.then(() => Promise.reject(failure()))]);
  const { pid } = child;
  return { ...JSON.parse(line), pid, readyMs: performance.now() - began, cpuMs: () => cpuMsOf(pid), stop };
}

export const startTroika = (dir, env, flags = [], nodeFlags = []) =>
  startServer([TROIKA, "serve", dir, "--port", "0", "--json", ...flags], { env, nodeFlags, log: `${dir}/server.log` });

/** Runs a program to its end. No other child may end meanwhile, or its time would be counted too. */
export async function runToEnd(program, args, options) {
  const [began, cpuBefore] = [performance.now(), waitedForMs()];
  const { child, ended, failure } = launch(program, args, options);
  let output = "";
  let peakMb = 0;
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const watch = setInterval(() => {
    peakMb = Math.max(peakMb, memoryOf(child.pid, "VmHWM"));
  }, 50);
  const [code] = await ended.finally(() => clearInterval(watch));
  if (code !== 0) throw failure();
  return { output, peakMb, wallMs: performance.now() - began, cpuMs: waitedForMs() - cpuBefore };
}

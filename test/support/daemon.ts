import { execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";

export interface Daemon {
  signal(name: NodeJS.Signals): void;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

interface Start extends Pick<SpawnOptions, "env" | "uid" | "gid"> {
  cwd: string;
  isReady: () => Promise<unknown>;
  startMs?: number;
}

/** For a server that will not run as root. */
export function account(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

/** Starts a server, and resolves once `isReady` no longer rejects. The caller stops it. */
export async function startDaemon(
  path: string,
  args: string[],
  { isReady, startMs = 120_000, ...options }: Start,
): Promise<Daemon> {
  const child = spawn(path, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(child, "close");
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log = (log + text).slice(-4000)));
  const stop = async (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    await ended;
  };
  for (const giveUpAt = Date.now() + startMs; ; await new Promise((wake) => setTimeout(wake, 50))) {
    try {
      await isReady();
      return { signal: (name) => void child.kill(name), stop };
    } catch (cause) {
      if (child.exitCode === null && Date.now() < giveUpAt) continue;
      await stop();
      throw new Error(`${path} did not start.\n${log}`, { cause });
    }
  }
}

export async function answersOk(url: string, init?: RequestInit): Promise<void> {
  const response = await fetch(url, init);
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  await response.body?.cancel();
}

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pg from "pg";
import { account } from "./daemon.js";
import { findProgram, freePort } from "./programs.js";

export const postgres = findProgram("postgres");
export const PASSWORD = "hunter2-of-the-store";

/** Runs statements as any client would, with Troika's tables in reach, and gives the last one's rows. */
export async function query(url: string, text: string): Promise<Record<string, string>[]> {
  const client = new pg.Client({ connectionString: url, options: "-c search_path=troika" });
  await client.connect();
  try {
    return [await client.query(text)].flat().at(-1)?.rows ?? [];
  } finally {
    await client.end();
  }
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** A server on loopback, in a folder of its own, until `remove`. It keeps its data over `stop` and `start`. */
export async function startPostgres(settings: string[] = ["fsync=off"], files: Record<string, string> = {}) {
  const bin = dirname(realpathSync(postgres));
  const dir = mkdtempSync(join(tmpdir(), "troika-postgres-"));
  const owner = account();
  if (owner.uid !== undefined) chownSync(dir, owner.uid, owner.gid ?? 0);
  for (const [name, text] of Object.entries({ password: PASSWORD, ...files })) {
    writeFileSync(join(dir, name), text, { mode: 0o600 });
    if (owner.uid !== undefined) chownSync(join(dir, name), owner.uid, owner.gid ?? 0);
  }
  // A locale that does not sort by bytes, as most servers have.
  const locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"];
  const init = ["-D", "data", "-U", "troika", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", ...locale];
  execFileSync(join(bin, "initdb"), init, { cwd: dir, ...owner, stdio: "pipe" });
  const port = await freePort();
  const all = [
    `port=${port}`,
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "max_connections=200",
    ...settings,
  ];
  const urlOf = (database: string) => `postgres://troika:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let running: { pid: number; ended: Promise<unknown> } | undefined;
  let log = "";

  async function start(): Promise<void> {
    const args = ["-D", "data", ...all.flatMap((setting) => ["-c", setting])];
    const child = spawn(join(bin, "postgres"), args, { cwd: dir, ...owner, stdio: ["ignore", "ignore", "pipe"] });
    const ended = once(child, "close");
    running = { pid: child.pid as number, ended };
    log = "";
    await new Promise<void>((ready, fail) => {
      child.stderr.on("data", (text) => {
        log = (log + text).slice(-100_000);
        if (log.includes("ready to accept connections")) ready();
      });
      ended.then(() => fail(new Error(`PostgreSQL ended.\n${log}`)), fail);
    });
  }

  /** The server and its sessions, each of which is a process. */
  function signalAll(signal: NodeJS.Signals): void {
    if (!running) return;
    process.kill(running.pid, signal);
    const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" }).trim().split("\n");
    for (const [pid, parent] of rows.map((row) => row.trim().split(/\s+/).map(Number))) {
      try {
        if (pid && parent === running.pid) process.kill(pid, signal);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
      }
    }
  }

  /** At once, as in a crash. */
  async function stop(): Promise<void> {
    if (!running) return;
    signalAll("SIGCONT");
    const { pid, ended } = running;
    running = undefined;
    process.kill(pid, "SIGQUIT");
    await ended;
  }

  await start();
  return {
    urlOf,
    start,
    stop,
    log: () => log,
    freeze: () => signalAll("SIGSTOP"),
    thaw: () => signalAll("SIGCONT"),
    /** Gives the URL of an empty database. */
    async newDatabase(): Promise<string> {
      const name = `test_${randomUUID().replaceAll("-", "")}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async remove() {
      await stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

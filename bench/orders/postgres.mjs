import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { serveJson } from "../lib/json-server.mjs";
import { waitFor } from "../lib/load.mjs";
import { childrenOf, cpuMsOf, launch } from "../lib/processes.mjs";
import { projectWith, setCount, writeProject } from "./project.mjs";

const PASSWORD = randomUUID();

export async function query(url, text) {
  const pool = new pg.Pool({ connectionString: url });
  return (await pool.query(text).finally(() => pool.end())).rows;
}

/**
 * A server of its own with PostgreSQL's default settings, which are durable. Its programs must be on the PATH.
 * It is empty, or has a copy of the data of one that has stopped.
 */
export async function startPostgres(original) {
  const cwd = mkdtempSync(join(tmpdir(), "troika-bench-postgres-"));
  process.on("exit", () => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 }));
  // It will not run as root.
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const owner = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
  if (owner.uid) chownSync(cwd, owner.uid, owner.gid);
  writeFileSync(`${cwd}/password`, PASSWORD);
  const init = [
    "-D",
    "data",
    "-U",
    "troika",
    "--auth=scram-sha-256",
    "--pwfile=password",
    "--encoding=UTF8",
    "--locale=C",
  ];
  const [program, ...making] = original ? ["cp", "-a", original.data, "data"] : ["initdb", ...init];
  execFileSync(program, making, { cwd, ...owner, stdio: "pipe" });

  const probe = await serveJson(() => ({}));
  const { port } = new URL(probe.url);
  probe.close();
  const log = `${cwd}/log`;
  const args = ["-D", "data", "-p", port, "-h", "127.0.0.1", "-k", ""];
  const { child, failure, stop } = launch("postgres", args, { cwd, log, ...owner });
  if (!(await waitFor(() => readFileSync(log, "utf8").includes("ready to accept connections"), 60))) throw failure();
  return {
    url: `postgres://troika:${PASSWORD}@127.0.0.1:${port}/postgres`,
    data: `${cwd}/data`,
    cpuMs: () => [child.pid, ...childrenOf(child.pid)].reduce((sum, pid) => sum + cpuMsOf(pid), 0),
    stop: () => stop("SIGINT"),
  };
}

async function withStoredOrders(options) {
  const postgres = await startPostgres();
  const where = { name: "postgres", store: postgres.url };
  await projectWith(options["postgres-orders"], { ...options, stores: options.scratch }, where);
  // As the server would have done by itself, had the orders come over days.
  await query(postgres.url, "VACUUM ANALYZE");
  await postgres.stop();
  return postgres;
}

let stored;

/** A project on a server of its own. The orders are stored once, and each case gets a copy of them. */
export async function copyOnPostgres(options) {
  stored ??= await withStoredOrders(options);
  const postgres = await startPostgres(stored);
  const dir = mkdtempSync(`${options.scratch}/postgres-`);
  writeProject(dir, postgres.url);
  setCount(dir, options["postgres-orders"]);
  return { dir, postgres };
}

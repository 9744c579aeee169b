import { chmodSync } from "node:fs";
import pg from "pg";
import { onTestFinished } from "vitest";
import { account, startDaemon } from "./daemon.js";
import { PASSWORD } from "./postgres.js";
import { findProgram, freePort } from "./programs.js";
import { tempFolder } from "./temp.js";

export const pgbouncer = findProgram("pgbouncer");

/** Pools a database's sessions by transaction, for one test. Gives the same database's URL through it. */
export async function behindPgbouncer(direct: string, sessions: number): Promise<string> {
  const url = new URL(direct);
  const port = await freePort();
  const cwd = tempFolder({
    users: `"troika" "${PASSWORD}"\n`,
    "pgbouncer.ini": `[databases]
* = host=127.0.0.1 port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = ${sessions}
; So that a client's next transaction seldom meets the session of its last.
server_round_robin = 1
`,
  });
  chmodSync(cwd, 0o755);
  url.port = String(port);
  async function isReady() {
    const client = new pg.Client(url.href);
    await client.connect();
    await client.end();
  }
  const daemon = await startDaemon(pgbouncer, ["pgbouncer.ini"], { cwd, isReady, ...account() });
  onTestFinished(() => daemon.stop());
  return url.href;
}

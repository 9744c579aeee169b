import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import Stripe from "stripe";
import { answersOk, startDaemon } from "./daemon.js";
import { freePort } from "./programs.js";

export const STRIPE_KEY = "sk_test_loopback";

/** Its own command listens on every interface, and saves to one fixed file in /tmp. This keeps its state in memory. */
const ON_LOOPBACK = `
import sys
from aiohttp import web
from localstripe import resources, server
assert hasattr(resources.Store, "dump_to_disk")
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
`;

/** Starts localstripe, a stand-in for Stripe's API from PyPI. `program` is its command, in a virtual environment. */
export async function startLocalstripe(program: string) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const cwd = mkdtempSync(join(tmpdir(), "localstripe-"));
  const python = join(dirname(realpathSync(program)), "python");
  const daemon = await startDaemon(python, ["-c", ON_LOOPBACK, String(port)], {
    cwd,
    isReady: () => answersOk(`${url}/v1/customers`, { headers: { authorization: `Bearer ${STRIPE_KEY}` } }),
  });
  return {
    url,
    /** Goes straight to it, past any proxy. */
    api: new Stripe(STRIPE_KEY, { protocol: "http", host: "127.0.0.1", port, telemetry: false }),
    async stop() {
      await daemon.stop();
      rmSync(cwd, { recursive: true });
    },
  };
}

export type Localstripe = Awaited<ReturnType<typeof startLocalstripe>>;

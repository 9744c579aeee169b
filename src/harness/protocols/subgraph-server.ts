import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { type Address, cannotListen, FLUSH_MS, HTTP_IDLE_MS, hostAndPort } from "./listening.js";

const RECEIVE_TIMEOUT_MS = 10_000;

function requestOf(incoming: IncomingMessage): Request {
  const { method, url = "", headers } = incoming;
  return new Request(`http://localhost${url.startsWith("/") ? url : "/"}`, {
    // `Request` refuses some methods. The handler knows none of them either.
    method: ["GET", "HEAD", "POST"].includes(method ?? "") ? method : "OPTIONS",
    headers: { authorization: headers.authorization ?? "" },
    ...(method === "POST" && { body: incoming, duplex: "half" }),
  });
}

/** Puts a fetch-style handler on a port. Port 0 takes a free one. */
export async function serveHandler(
  handler: (request: Request) => Promise<Response>,
  { port, host }: Address,
  onError: (error: unknown) => void,
): Promise<{ url: string; close(): Promise<void> }> {
  const timeouts = {
    requestTimeout: RECEIVE_TIMEOUT_MS,
    connectionsCheckingInterval: 1000,
    keepAliveTimeout: HTTP_IDLE_MS,
  };
  const server = createServer(timeouts, async (incoming, outgoing) => {
    try {
      const response = await handler(requestOf(incoming));
      const body = Buffer.from(await response.arrayBuffer());
      // A refused request's body may be unread.
      const headers = { ...Object.fromEntries(response.headers), ...(!response.ok && { connection: "close" }) };
      outgoing.writeHead(response.status, headers).end(body);
    } catch (error) {
      onError(error);
      outgoing.writeHead(500, { connection: "close" }).end();
    }
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw cannotListen({ host, port }, error);
  });
  return {
    url: `http://${hostAndPort({ host, port: (server.address() as AddressInfo).port })}`,
    async close() {
      const cut = setTimeout(() => server.closeAllConnections(), FLUSH_MS);
      await once(server.close(), "close");
      clearTimeout(cut);
    },
  };
}

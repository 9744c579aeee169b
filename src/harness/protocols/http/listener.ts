import { once } from "node:events";
import type { RequestListener, Server } from "node:http";
import type { Http2Server, ServerHttp2Session } from "node:http2";
import { type AddressInfo, createServer as createTcpServer, type Socket } from "node:net";
import { nodeHttp } from "../../../core/lazy.js";
import type { HarnessConfig } from "../../config.js";
import { cannotListen, FLUSH_MS, HTTP_IDLE_MS, hostAndPort, readTls } from "../listening.js";

const TIMEOUT_CHECK_MS = 1000;
const MAX_HTTP2_STREAMS = 1000;
const BACKLOG = 4096;

export interface Listener {
  url: string;
  /** Stops accepting at once. When `answered` settles, what has been written gets a moment to leave. */
  close(answered: Promise<unknown>): Promise<void>;
}

interface ListenerParts {
  config: HarnessConfig;
  dir: string;
  onRequest: RequestListener;
  /** For what is refused before it is a request. */
  onClientError: (error: NodeJS.ErrnoException, socket: Socket) => void;
}

/** One port for HTTP/1.1 and, by setting, TLS and HTTP/2. */
export async function listen(parts: ListenerParts, port: number, host: string): Promise<Listener> {
  const { tls, http2 } = parts.config.server;
  const timeoutMs = parts.config.limits.receive_timeout_ms;
  const { createServer } = nodeHttp();
  const http1 = createServer(
    {
      headersTimeout: timeoutMs,
      // This also bounds how long the rest of a refused body is read and dropped.
      requestTimeout: 2 * timeoutMs + TIMEOUT_CHECK_MS,
      connectionsCheckingInterval: TIMEOUT_CHECK_MS,
      keepAliveTimeout: HTTP_IDLE_MS,
    },
    parts.onRequest,
  ).on("clientError", parts.onClientError);

  const sessions = new Set<ServerHttp2Session>();
  const second = http2 ? await createHttp2(parts.onRequest, sessions) : undefined;
  const accept = (socket: Socket) =>
    second ? byPreface(socket, http1, second, timeoutMs) : http1.emit("connection", socket);
  const front = tls ? await createTls(parts, tls, accept) : second && createTcpServer({ noDelay: true }, accept);
  const server = front ?? http1;

  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen({ port, host, backlog: BACKLOG }), "listening").catch((cause) => {
    throw cannotListen({ host, port }, cause);
  });
  // Node starts to watch for slow senders on this event, which a server that is handed its connections never has.
  if (front) http1.emit("listening");

  const bound = server.address() as AddressInfo;
  return {
    url: `${tls ? "https" : "http"}://${hostAndPort({ host, port: bound.port })}`,
    async close(answered) {
      const closed = new Promise((done) => server.close(done));
      if (front) http1.close();
      for (const session of sessions) session.close();
      await answered;
      http1.closeIdleConnections();
      const timer = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, FLUSH_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}

async function createHttp2(onRequest: RequestListener, sessions: Set<ServerHttp2Session>): Promise<Http2Server> {
  const { createServer } = await import("node:http2");
  const server = createServer({ settings: { maxConcurrentStreams: MAX_HTTP2_STREAMS } });
  server.on("request", onRequest as (request: unknown, response: unknown) => void);
  return server.on("session", (session) => {
    sessions.add(session);
    session.once("close", () => sessions.delete(session)).setTimeout(HTTP_IDLE_MS, () => session.close());
  });
}

async function createTls(
  { config, dir }: ListenerParts,
  files: { cert_file: string; key_file: string },
  accept: (socket: Socket) => void,
) {
  const { createServer } = await import("node:tls");
  const options = {
    ...(await readTls(files, dir, "server.tls")),
    ALPNProtocols: config.server.http2 ? ["h2", "http/1.1"] : ["http/1.1"],
    handshakeTimeout: config.limits.receive_timeout_ms,
    noDelay: true,
  };
  return createServer(options, accept).on("tlsClientError", (_error, socket) => socket.destroy());
}

/** Every HTTP/2 connection begins with "PRI", and no HTTP/1.1 request does (RFC 9113, section 3.4). */
function byPreface(socket: Socket, http1: Server, http2: Http2Server, timeoutMs: number): void {
  const drop = () => socket.destroy();
  const timer = setTimeout(drop, timeoutMs).unref();
  const onReadable = () => {
    const start: Buffer | null = socket.read(3);
    if (start === null) return;
    clearTimeout(timer);
    socket.off("readable", onReadable).unshift(start);
    if (start.toString("latin1") === "PRI") http2.emit("connection", socket);
    else http1.emit("connection", socket);
  };
  socket.on("error", drop).on("readable", onReadable);
}

import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { HealthImplementation, protoPath as healthProto } from "grpc-health-check";
import type { Method } from "protobufjs";
import { shuttingDown, tooManyStreams } from "../problem.js";
import { answerCall, type Stream } from "./grpc/call.js";
import { describeMethods } from "./grpc/descriptors.js";
import { agentService, type Endpoint, mappedMethod } from "./grpc/methods.js";
import { DETAIL_TYPES, statusOf } from "./grpc/status.js";
import { type Address, allowFlush, cannotListen, hostAndPort, readTls, type ServerParts } from "./listening.js";
import { type Bindings, pathOf } from "./protobuf/bind.js";
import { loadProtos } from "./protobuf/load.js";

const MAX_CONCURRENT_STREAMS = 1000;
/** Up to the larger of this and twice our own limit, a message gets our refusal and not the library's. */
const LIBRARY_MAX_BYTES = 4 * 2 ** 20;
const IDLE_MS = 300_000;
const HEALTH_CHECK_MS = 1000;

const same = (bytes: Buffer) => bytes;

/** Serves AgentService, the mapped methods, health and reflection, on a port of their own. */
export async function serveGrpc(parts: ServerParts, bindings: Bindings, address: Address) {
  const { harness, runs, current, log, isReady, dir } = parts;
  const { config } = current();
  const server = new Server({
    "grpc.max_concurrent_streams": MAX_CONCURRENT_STREAMS,
    "grpc.max_receive_message_length": Math.max(LIBRARY_MAX_BYTES, 2 * config.limits.max_body_bytes),
    "grpc.max_connection_idle_ms": IDLE_MS,
    "grpc.enable_channelz": 0,
  });
  const inFlight = new Set<Promise<void>>();
  let streams = 0;
  let closing = false;

  async function serve(endpoint: Endpoint, stream: Stream): Promise<void> {
    const context = harness.arrive("grpc");
    const { limits } = current().config;
    const opened = endpoint.method.responseStream ? 1 : 0;
    streams += opened;
    try {
      if (closing) throw shuttingDown();
      if (opened && streams > limits.max_streams) throw tooManyStreams();
      await answerCall({ harness, limits, context }, endpoint, stream);
      stream.end();
      log.debug(
        { request_id: context.requestId, source_system: context.source, route: endpoint.method.name },
        "answered",
      );
    } catch (error) {
      stream.emit("error", statusOf(harness.refuse(context, error)));
    } finally {
      streams -= opened;
    }
  }

  const endpoints = [...agentService(bindings.root, runs), ...bindings.methods.map(mappedMethod)];
  for (const endpoint of endpoints) {
    const handler = (stream: Stream) => {
      const served = serve(endpoint, stream).finally(() => inFlight.delete(served));
      inFlight.add(served);
    };
    // The wire is the same for every kind of method. As a stream, a call can be refused before its message is read.
    server.register(`/${pathOf(endpoint.method)}`, handler, same, same, "bidi");
  }

  const methods = endpoints.map(({ method }) => method);
  const health = new HealthImplementation();
  const services = new Set(["", ...methods.map(({ parent }) => parent?.fullName.slice(1) ?? "")]);
  let wasReady: boolean | undefined;
  const setReady = (ready: boolean) => {
    if (ready !== wasReady) for (const name of services) health.setStatus(name, ready ? "SERVING" : "NOT_SERVING");
    wasReady = ready;
  };
  setReady(await isReady());
  health.addToServer(server);
  if (config.grpc.reflection) addReflection(server, methods);

  const tls = config.server.tls && (await readTls(config.server.tls, dir, "server.tls"));
  const credentials = tls
    ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert as Buffer, private_key: tls.key as Buffer }])
    : ServerCredentials.createInsecure();
  const port = await promisify(server.bindAsync.bind(server))(hostAndPort(address), credentials).catch((cause) => {
    throw cannotListen(address, cause);
  });
  const checks = setInterval(async () => setReady((await isReady()) && !closing), HEALTH_CHECK_MS);

  const bound = hostAndPort({ ...address, port });
  log.info({ address: bound }, "grpc listening");

  return {
    address: bound,
    async close(): Promise<void> {
      closing = true;
      clearInterval(checks);
      setReady(false);
      const closed = new Promise((done) => server.tryShutdown(done));
      await Promise.all(inFlight);
      // A watcher of health never hangs up by itself.
      await allowFlush(closed);
      server.forceShutdown();
    },
  };
}

function addReflection(server: Server, methods: Method[]): void {
  const health = loadProtos([healthProto]).lookupService("grpc.health.v1.Health").methodsArray;
  const fileDescriptorProtos = describeMethods([...methods, ...health], DETAIL_TYPES);
  const all = { format: "Protocol Buffer 3 EnumDescriptorProto", type: {}, fileDescriptorProtos } as const;
  new ReflectionService({ all }).addToServer(server);
}

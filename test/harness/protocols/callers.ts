import { randomUUID } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import OpenAI from "openai";
import { H2CClient, Client as Http1Client } from "undici";
import { expect, onTestFinished } from "vitest";
import { decode, encode, ownType } from "../../../src/harness/protocols/protobuf/codec.js";
import { mosquitto, startBroker } from "../../support/broker.js";
import { eventually } from "../../support/runtime.js";
import { grpcClient, mqttSender, serveAll } from "./support.js";

interface Ask {
  agent: string;
  input: object;
  source?: string;
  user?: string;
  sessionId?: string;
  idempotencyKey?: string;
}

type Served = Awaited<ReturnType<typeof serveAll>>;
/** Gives the answer, or the refusal's code and as much more of it as the protocol carries. */
type Invoke = (ask: Ask) => Promise<Record<string, unknown>>;
type Project = { sources: object; agents: object };

const headersOf = ({ source = "shop", user, idempotencyKey }: Ask) => ({
  authorization: `Bearer ${source}-key`,
  ...(user && { "x-user-token": user }),
  ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
});

const envelopeOf = ({ agent, input, sessionId }: Ask) => ({ agent, input, session_id: sessionId });

function overHttp(format: "json" | "protobuf", version: 1 | 2) {
  return ({ url }: Served): Invoke => {
    const client = version === 2 ? new H2CClient(url) : new Http1Client(url);
    onTestFinished(() => client.destroy());
    return async (ask) => {
      const response = await client.request({
        method: "POST",
        path: "/v1/agent/invoke",
        headers: { ...headersOf(ask), "content-type": `application/${format === "json" ? format : "x-protobuf"}` },
        body: format === "json" ? JSON.stringify(envelopeOf(ask)) : encode(ownType("InvokeRequest"), envelopeOf(ask)),
      });
      const bytes = Buffer.from(await response.body.arrayBuffer());
      const isJson = format === "json" || response.statusCode >= 400;
      return isJson ? JSON.parse(bytes.toString()) : decode(ownType("Answer"), bytes);
    };
  };
}

function overGrpc({ address }: Served): Invoke {
  const call = grpcClient(address);
  return async (ask) => {
    const { reply, error } = await call("Invoke", envelopeOf(ask), headersOf(ask));
    const [wait] = error?.metadata.get("grpc-retry-pushback-ms") ?? [];
    return (
      reply ?? { code: error?.metadata.get("troika-code")[0], detail: error?.details, retry_after_ms: Number(wait) }
    );
  };
}

function overOpenAi(stream: boolean) {
  return ({ url }: Served): Invoke =>
    async (ask) => {
      const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused", maxRetries: 0 });
      const content = "message" in ask.input ? String(ask.input.message) : JSON.stringify(ask.input);
      const body = { model: ask.agent, messages: [{ role: "user" as const, content }] };
      const options = { headers: { ...headersOf(ask), "x-session-id": ask.sessionId } };
      try {
        if (!stream) return Reflect.get(await client.chat.completions.create(body, options), "troika");
        let last: object = {};
        for await (const chunk of await client.chat.completions.create({ ...body, stream }, options)) last = chunk;
        return Reflect.get(last, "troika");
      } catch (error) {
        if (!(error instanceof OpenAI.APIError)) throw error;
        return {
          code: error.code,
          detail: error.message,
          retry_after_ms: 1000 * Number(error.headers.get("retry-after")),
        };
      }
    };
}

export async function mcpClient(url: string, headers: Record<string, string>, options = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  onTestFinished(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }));
  return client;
}

/** With no handshake, which would count towards the rate. */
function overMcp({ call }: Served): Invoke {
  return async ({ idempotencyKey, ...ask }) => {
    const _meta = { "troika/idempotency_key": idempotencyKey, "troika/session_id": ask.sessionId };
    const { status, body } = await call("POST /mcp", {
      headers: { ...headersOf(ask), accept: "application/json, text/event-stream" },
      body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: ask.agent, arguments: ask.input, _meta } },
    });
    return status === 200 ? JSON.parse(/^data: (.+)$/m.exec(body)?.[1] ?? "").result.structuredContent : body;
  };
}

function overMqtt(version: 5 | "3.1.1", format: "json" | "protobuf") {
  return async (project: Project) => {
    const { url } = await startBroker();
    const topics = Object.entries(project.sources).flatMap(([source, { agents = Object.keys(project.agents) }]) =>
      agents.map((agent: string) => ({ topic: `${source}/${agent}`, source, agent, format, reply_topic: "replies" })),
    );
    const served = await serveAll({ ...project, mqtt: { url, version, client_id: "troika", max_wait_ms: 0, topics } });
    const { send, heard } = await mqttSender(url, version === 5 ? 5 : 4);
    const invoke: Invoke = async ({ agent, input, source = "shop", user, sessionId, idempotencyKey }) => {
      const reply_to = `replies/${randomUUID()}`;
      const request = { input, user_token: user, session_id: sessionId, idempotency_key: idempotencyKey, reply_to };
      await send(`${source}/${agent}`, format === "json" ? request : encode(ownType("MqttRequest"), request));
      await eventually(() => expect(heard.map(({ topic }) => topic)).toContain(reply_to));
      const payload = heard.find(({ topic }) => topic === reply_to)?.payload as Buffer;
      const reply = format === "json" ? JSON.parse(payload.toString()) : decode(ownType("MqttReply"), payload);
      return reply.answer ?? reply.problem;
    };
    return { ...served, invoke };
  };
}

const direct = (name: string, connect: (served: Served) => Invoke) => ({
  name,
  hasKeys: true,
  async open(project: Project) {
    const served = await serveAll({ ...project, server: { http2: true } });
    return { ...served, invoke: connect(served) };
  },
});

/** Over MQTT the topic names the source and the agent, so there is no key to get wrong. */
const brokered = (version: 5 | "3.1.1", format: "json" | "protobuf") =>
  mosquitto ? [{ name: `MQTT ${version}, ${format}`, hasKeys: false, open: overMqtt(version, format) }] : [];

export const PROTOCOLS = [
  direct("HTTP/1.1, json", overHttp("json", 1)),
  direct("HTTP/1.1, protobuf", overHttp("protobuf", 1)),
  direct("HTTP/2, json", overHttp("json", 2)),
  direct("HTTP/2, protobuf", overHttp("protobuf", 2)),
  direct("gRPC", overGrpc),
  direct("OpenAI", overOpenAi(false)),
  direct("OpenAI, streamed", overOpenAi(true)),
  direct("MCP", overMcp),
  ...brokered(5, "json"),
  ...brokered("3.1.1", "protobuf"),
];

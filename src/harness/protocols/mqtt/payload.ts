import type { IPublishPacket } from "mqtt";
import { z } from "zod";
import type { Json } from "../../../core/json.js";
import type { Limits } from "../../config.js";
import { tooLarge } from "../../problem.js";
import type { TopicConfig } from "../config.js";
import { parseAs, parseBody, pointingIntoInput } from "../http/body.js";
import type { Bindings } from "../protobuf/bind.js";

const given = z
  .string()
  .nullish()
  .transform((text) => text ?? undefined);

const envelope = z.strictObject({
  input: z.unknown(),
  session_id: given,
  idempotency_key: given,
  user_token: given,
  reply_to: given,
});

export type Request = Partial<z.output<typeof envelope>> & { traceparent?: string };

export interface Codec {
  contentType: string;
  read(payload: Buffer): Json;
  write(reply: object): Buffer;
}

export async function codecOf({ format, message }: TopicConfig, bindings?: Bindings): Promise<Codec> {
  if (format === "json") {
    const contentType = "application/json";
    const write = (reply: object) => Buffer.from(JSON.stringify(reply));
    return { contentType, read: (payload) => parseBody(payload, contentType), write };
  }
  const { decode, encode, ownType } = await import("../protobuf/codec.js");
  const type = bindings?.messages.get(message ?? "") ?? ownType("MqttRequest");
  return {
    contentType: "application/x-protobuf",
    read: (payload) => decode(type, payload),
    write: (reply) => encode(ownType("MqttReply"), reply),
  };
}

/** What MQTT 5 lets a sender say beside the payload. */
export function fromProperties({ properties }: IPublishPacket): Request {
  const property = (name: string) => properties?.userProperties?.[name]?.toString();
  return {
    session_id: property("x-session-id"),
    idempotency_key: property("idempotency-key"),
    user_token: property("x-user-token"),
    traceparent: property("traceparent"),
    reply_to: properties?.responseTopic,
  };
}

export function fromPayload(payload: Buffer, topic: TopicConfig, codec: Codec, limits: Limits): Request {
  if (payload.length > limits.max_body_bytes) throw tooLarge(limits);
  if (!topic.envelope) return { input: codec.read(payload) };
  try {
    return withoutGaps(parseAs(envelope, codec.read(payload), "payload"));
  } catch (error) {
    throw pointingIntoInput(error);
  }
}

/** What a refused envelope still says of where its refusal goes, and of how its sender will know it. */
export function returnAddress(payload: Buffer, topic: TopicConfig, limits: Limits): Request {
  if (!topic.envelope || topic.format !== "json" || payload.length > limits.max_body_bytes) return {};
  try {
    const address = z.object({ idempotency_key: given, reply_to: given });
    return withoutGaps(address.parse(JSON.parse(payload.toString())));
  } catch {
    return {};
  }
}

const withoutGaps = (request: Request): Request =>
  Object.fromEntries(Object.entries(request).filter(([, value]) => value !== undefined));

import { buffer } from "node:stream/consumers";
import protobuf from "protobufjs";
import { describe, expect, it } from "vitest";
import { afterEachMessage, call, shop } from "../loop/shop.js";
import { reply } from "../support/mock-service.js";
import { freePort } from "../support/programs.js";
import { rawService } from "../support/raw-service.js";

/** The fields of OTLP's ExportTraceServiceRequest that these tests read. */
const Export = protobuf
  .parse(`syntax = "proto3";
    message Export { repeated Resource resources = 1; }
    message Resource { repeated Scope scopes = 2; }
    message Scope { repeated Span spans = 2; }
    message Span { bytes trace = 1; bytes id = 2; bytes parent = 4; string name = 5; repeated Pair pairs = 9; }
    message Pair { string key = 1; Value value = 2; }
    message Value { string text = 1; int32 number = 3; }`)
  .root.lookupType("Export");

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER = "00f067aa0ba902b7";
const hex = (bytes) => Buffer.from(bytes).toString("hex");

async function collector() {
  const bodies: Buffer[] = [];
  const { url } = await rawService(async (request, response) => {
    bodies.push(await buffer(request));
    response.end();
  });
  const spans = () =>
    bodies
      .flatMap((body) => Export.decode(body).resources.flatMap(({ scopes }) => scopes.flatMap((scope) => scope.spans)))
      .map(({ trace, id, parent, name, pairs }) => ({
        name,
        trace: hex(trace),
        id: hex(id),
        parent: hex(parent),
        ...Object.fromEntries(pairs.map(({ key, value }) => [key, value.text || value.number])),
      }));
  return { url: `${url}/v1/traces`, bodies, spans };
}

async function tracedShop(url?: string, service?: () => unknown) {
  const project = { sources: { shop: { key: "shop-key" } }, traces: url ? { url } : undefined };
  const desk = await shop({ script: afterEachMessage(call("get_order")), project, service });
  const base = await desk.runtime.serve({ port: 0 });
  async function send(traceparent?: string) {
    const headers = {
      authorization: "Bearer shop-key",
      "content-type": "application/json",
      ...(traceparent && { traceparent }),
    };
    const body = JSON.stringify({ agent: "support", input: { message: "my private words" } });
    const answer = await (await fetch(`${base}/v1/agent/invoke`, { method: "POST", headers, body })).json();
    await desk.runtime.close();
    return { answer, toolSaw: desk.callsTo("get_order")[0].headers.traceparent };
  }
  return { desk, send };
}

describe("spans", () => {
  it("join the caller's trace, and the tool's request joins its own span", async () => {
    const { url, spans, bodies } = await collector();
    const { answer, toolSaw } = await (await tracedShop(url)).send(`00-${TRACE}-${CALLER}-01`);

    const [chat, tool, , run] = spans();
    expect(spans().map(({ name, trace, parent }) => [name, trace, parent])).toEqual([
      ["chat mock", TRACE, run.id],
      ["execute_tool get_order", TRACE, run.id],
      ["chat mock", TRACE, run.id],
      ["invoke_agent support", TRACE, CALLER],
    ]);
    expect(run).toMatchObject({ "gen_ai.conversation.id": answer.session_id, "gen_ai.usage.input_tokens": 20 });
    expect(chat).toMatchObject({ "gen_ai.provider.name": "openai", "gen_ai.usage.output_tokens": 5 });
    expect(toolSaw).toBe(`00-${TRACE}-${tool.id}-01`);
    expect(Buffer.concat(bodies).toString()).not.toMatch(/private words|ORD1/);
  });

  it("have the trace id of the log, and mark a failed call", async () => {
    const { url, spans } = await collector();
    const { desk, send } = await tracedShop(url, () => reply(404, {}));
    await send();
    const { trace_id } = desk.runtime.logs.find(({ msg }) => msg === "state");
    expect(spans().at(-1)).toMatchObject({ trace: trace_id, parent: "" });
    expect(spans()[1]).toMatchObject({ "error.type": "HTTP_ERROR" });
  });

  it("are not sent for a trace that the caller does not sample", async () => {
    const { url, spans } = await collector();
    const { toolSaw } = await (await tracedShop(url)).send(`00-${TRACE}-${CALLER}-00`);
    expect([spans(), toolSaw]).toEqual([[], expect.stringMatching(`^00-${TRACE}-.{16}-00$`)]);
  });

  it("are dropped, with a line in the log, when the collector is away", async () => {
    const { desk, send } = await tracedShop(`http://127.0.0.1:${await freePort()}/v1/traces`);
    expect((await send()).answer.status).toBe("completed");
    expect(desk.runtime.logs.map(({ msg }) => msg)).toContain("Spans are being dropped.");
  });

  it("leave the caller's header as it is when none are made", async () => {
    const header = `00-${TRACE}-${CALLER}-00`;
    expect((await (await tracedShop()).send(header)).toolSaw).toBe(header);
  });
});

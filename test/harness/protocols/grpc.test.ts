import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client, credentials, Metadata, type ServiceError, status } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadProtos } from "../../../src/harness/protocols/protobuf/load.js";
import { startServer } from "../../support/cli.js";
import { copyOfExample } from "../../support/examples.js";
import { mockModel } from "../../support/mock-model.js";
import { findProgram, runProgram } from "../../support/programs.js";
import { eventually, journalOf } from "../../support/runtime.js";
import { openssl, selfSigned } from "../../support/tls.js";
import { chatProject, fraudProject, gate, hello, modelAt, order, tokenFor } from "../support.js";
import { grpcClient, serveAll } from "./support.js";

const grpcurl = findProgram("grpcurl");
const ROOT = resolve(import.meta.dirname, "../../..");
const INVOKE = "troika.v1.AgentService/Invoke";

const curl = (address: string, method: string, request: object, flags = ["-plaintext"]) =>
  runProgram(grpcurl, [
    ...flags,
    "-H",
    "authorization: Bearer shop-key",
    "-d",
    JSON.stringify(request),
    address,
    method,
  ]);

const TYPED = `syntax = "proto3";
package shop.v1;
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
service Risk { rpc Check(Order) returns (Verdict); }
message Order {
  enum Channel { WEB = 0; APP = 1; }
  int64 id = 1; uint64 account = 2; int32 chargebacks = 3; optional int32 age = 4; bool is_new = 5; Channel channel = 6;
  float amount = 7; string device = 8; google.protobuf.Timestamp at = 9; google.protobuf.Struct extra = 10;
  map<int64, string> item_names = 11; google.protobuf.StringValue note = 12; oneof payer { string card = 13; int32 wallet = 14; }
}
enum Outcome { OUTCOME_UNSPECIFIED = 0; OUTCOME_APPROVE = 1; OUTCOME_REVIEW = 2; }
message Verdict { Outcome outcome = 1; string run_id = 2; }`;

describe.skipIf(!grpcurl)("grpcurl", () => {
  it("finds and calls the fraud example's own method, and an order sent twice counts once", async () => {
    const env = { GATEWAY_KEY: "shop-key", LEAD_KEY: "lead-key" };
    const server = await startServer(copyOfExample("fraud"), { env, args: ["--grpc-port", "0"] });
    const [, address] = await server.printed(/gRPC on (\S+)\n/);
    const method = "payment.v1.PaymentService/ProcessOrder";
    const sent = { order_id: "ORD00000001", user_id: "U1", amount: 20, device_id: "D1" };

    const listed = await runProgram(grpcurl, ["-plaintext", address, "list"]);
    const health = await curl(address, "grpc.health.v1.Health/Check", { service: "payment.v1.PaymentService" });
    const [first, again] = [await curl(address, method, sent), await curl(address, method, sent)];
    const refused = await curl(address, method, { ...sent, amount: 0 });

    expect(listed.stdout).toBe("grpc.health.v1.Health\npayment.v1.PaymentService\ntroika.v1.AgentService\n");
    expect(JSON.parse(health.stdout)).toEqual({ status: "SERVING" });
    expect(JSON.parse(first.stdout)).toMatchObject({
      decision: expect.stringMatching(/^DECISION_/),
      decidedBy: "graph",
    });
    expect(again.stdout).toBe(first.stdout);
    expect(refused.stderr).toMatch(
      /InvalidArgument.*"domain": "troika".*"reason": "BAD_REQUEST_SCHEMA".*"field": "\/amount"/s,
    );
    expect((await server.stop()).code).toBe(0);
  });

  it("delivers zeros, 64-bit integers, enums, times and structs as a JSON caller would send them", async () => {
    const project = fraudProject({
      protos: { files: ["risk.proto"] },
      grpc: { methods: { "shop.v1.Risk/Check": { agent: "risk", reply: { outcome: "output.decision" } } } },
      agents: { risk: { input: { type: "object" }, subgraphs: ["risk"] } },
      subgraphs: { risk: { decide: [{ when: "input.chargebacks < 1", decision: "approve" }, { decision: "review" }] } },
    });
    const { address, runtime } = await serveAll(project, { "risk.proto": TYPED });
    const same = {
      account: "18446744073709551615",
      amount: 19.99,
      at: "2026-01-02T03:04:05.000000006Z",
      note: "",
      wallet: 0,
    };
    const more = { extra: { a: [null, 0, { b: "" }] }, item_names: { "-9007199254740993": "pen", 0: "" } };

    const reply = await curl(address, "shop.v1.Risk/Check", { id: "9007199254740991", ...same, ...more });

    expect(JSON.parse(reply.stdout || reply.stderr)).toEqual({ outcome: "OUTCOME_APPROVE", runId: expect.any(String) });
    const started = journalOf(runtime.dir).find(({ type }) => type === "run_started");
    expect(started.input).toEqual({ id: 2 ** 53 - 1, chargebacks: 0, is_new: false, channel: "WEB", ...same, ...more });
  });

  it("streams a run by the .proto that ships, with reflection off", async () => {
    const { address } = await serveAll(chatProject(await mockModel(["你好"]), { grpc: { reflection: false } }));
    const flags = ["-plaintext", "-import-path", join(ROOT, "proto"), "-proto", "troika/v1/agent.proto"];

    const { stdout } = await curl(address, `${INVOKE}Stream`, { agent: "support", input: hello }, flags);

    const events = JSON.parse(`[${stdout.replaceAll("}\n{", "},{")}]`);
    expect(events.map(({ token }) => token?.text ?? "").join("")).toBe("你好");
    expect(events.at(-1).answer).toMatchObject({ output: { message: "你好" }, usage: { inputTokens: "10" } });
    expect((await runProgram(grpcurl, ["-plaintext", address, "list"])).stderr).toContain("not support the reflection");
  });

  it.skipIf(!openssl)("is served over TLS, and only so", async () => {
    const tls = { cert_file: "cert.pem", key_file: "key.pem" };
    const { address, runtime } = await serveAll(fraudProject({ server: { tls } }), await selfSigned());
    const request = { agent: "fraud", input: order };

    const { stdout } = await curl(address, INVOKE, request, ["-cacert", join(runtime.dir, "cert.pem")]);

    expect(JSON.parse(stdout).output.decision).toBe("approve");
    expect((await curl(address, INVOKE, request, ["-plaintext", "-connect-timeout", "1"])).code).toBe(1);
  });
});

it("lets the fraud example's own method carry every field that its rules can read", () => {
  const inExample = (path: string) => join(ROOT, "examples/fraud", path);
  const { properties } = JSON.parse(readFileSync(inExample("order.schema.json"), "utf8"));
  const { fields } = loadProtos([inExample("proto/payment/v1/payment.proto")]).lookupType("ProcessOrderRequest");

  expect(Object.keys(fields).sort()).toEqual(Object.keys(properties).sort());
});

it("answers from the rules within the caller's 200 ms, drops the model's call, and starts no write", async () => {
  const late = gate({ calls: [{ tool: "hold", args: {} }] });
  const model = await mockModel(() => late.opened);
  const hold = {
    name: "hold",
    kind: "write",
    description: "Hold.",
    parameters: {},
    http: { url: model.url },
    timeout_ms: 50,
  };
  const project = fraudProject({ models: modelAt(model), tools: [hold] });
  const fraud = { ...project.agents.fraud, model: "main", tools: ["hold"], deadline_ms: 50_000 };
  const { address, runtime } = await serveAll({ ...project, agents: { fraud } });
  const call = grpcClient(address);
  await call("Invoke", { agent: "fraud", input: order });

  // A loaded machine can use up the time before the model is asked, or that kept for the reply's way back.
  await eventually(async () => {
    const asked = model.requests.length;
    const { reply } = await call("Invoke", { agent: "fraud", input: { ...order, amount: 5000 } }, {}, 200);
    expect(reply).toMatchObject({ status: "degraded", reason: "deadline", output: { decision: "review" } });
    expect(model.requests.length).toBeGreaterThan(asked);
  });

  await eventually(() => expect(model.abandoned).toBe(model.requests.length));
  late.open();
  await runtime.close();
  expect(journalOf(runtime.dir).filter(({ type }) => type.startsWith("write_"))).toEqual([]);
});

it("lets only a run's owner read or cancel it", async () => {
  const { address } = await serveAll(fraudProject());
  const call = grpcClient(address);
  const owner = { "x-user-token": await tokenFor("u1") };
  const { reply } = await call("Invoke", { agent: "fraud", input: order }, owner);

  for (const method of ["GetRun", "CancelRun"]) {
    for (const stranger of [{}, { ...owner, authorization: "Bearer other-key" }])
      expect((await call(method, reply, stranger)).error?.code).toBe(status.NOT_FOUND);
    expect((await call(method, reply, owner)).reply).toEqual(reply);
  }
});

it("gives a status for bytes that are no message, a fault with a huge path, and a sender that stalls", async () => {
  const sources = { shop: { key: "shop-key", per_ip: { rate: 0.001, burst: 3 } } };
  const { address } = await serveAll(fraudProject({ sources, limits: { receive_timeout_ms: 2000 } }));
  const call = grpcClient(address);
  const wide = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`${n}${"订".repeat(2000)}`, 1]));
  const client = new Client(address, credentials.createInsecure());
  onTestFinished(() => client.close());
  const stall = (authorization: string) =>
    new Promise<ServiceError | null>((done) =>
      client.makeClientStreamRequest(
        `/${INVOKE}`,
        Buffer.from,
        Buffer.from,
        Metadata.fromHttp2Headers({ authorization }),
        done,
      ),
    );

  expect((await call("Invoke", Buffer.from([10, 9, 65]))).error?.code).toBe(status.INVALID_ARGUMENT);
  const { error } = await call("Invoke", { agent: "fraud", input: wide });
  const trailers = encodeURI(error.details).length + error.metadata.get("grpc-status-details-bin")[0].length * (4 / 3);
  expect([error.code, trailers < 7500]).toEqual([status.INVALID_ARGUMENT, true]);
  expect((await stall("Bearer wrong"))?.code).toBe(status.UNAUTHENTICATED);
  expect((await stall("Bearer shop-key"))?.details).toMatch(/^REQUEST_TIMEOUT/);
  expect((await grpcClient(address)("Invoke", {})).error?.code).toBe(status.RESOURCE_EXHAUSTED);
});

it("lets a call in flight answer when the server stops", async () => {
  const held = gate("Bye.");
  const model = await mockModel(() => held.opened);
  const { address, runtime } = await serveAll(chatProject(model));
  const called = grpcClient(address)("Invoke", { agent: "support", input: hello });
  await eventually(() => expect(model.requests).toHaveLength(1));

  const closed = runtime.close();
  held.open();

  expect((await called).reply?.output).toEqual({ message: "Bye." });
  await closed;
});

it("names each fault in a mapping before it serves", async () => {
  const methods = {
    "shop.v1.Risk/Chek": { agent: "fraud" },
    "shop.v1.Risk/Check": { agent: "fraud", key_field: "idd", reply: { outcome: "output.decision" } },
  };
  const serving = serveAll(fraudProject({ protos: { files: ["risk.proto"] }, grpc: { methods } }), {
    "risk.proto": TYPED,
  });
  await expect(serving).rejects.toThrow(
    /(?=.*no method "shop.v1.Risk\/Chek")(?=.*no field "idd")(?=.*Outcome lacks decline)/s,
  );
});

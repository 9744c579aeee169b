import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Json } from "../../../src/core/json.js";
import { valueAt } from "../../../src/core/pointer.js";
import { joinFields, MAX_PIECE_BYTES, piecesOf, placeOf } from "../../../src/harness/scanner/fields.js";
import { shop } from "../../loop/shop.js";
import { startNode } from "../../support/cli.js";
import { journalOf } from "../../support/runtime.js";
import { tempFolder } from "../../support/temp.js";
import { desk, deskProject } from "./support.js";

const started = (dir: string) => journalOf(dir).filter((event) => event.type === "run_started");

describe("the scan of an input", () => {
  it("hands the model a message about photos with its order number intact", async () => {
    const message = "I attached the photos. Order 3074185200.";
    const { say, model, runtime } = await shop({ script: ["Thank you."] });
    expect(await say(message)).toMatchObject({ status: "completed", decided_by: "model" });
    expect(model.requests[0].messages.at(-1).content).toContain(message);
    expect(started(runtime.dir)).toMatchObject([{ input: { message } }]);
  });

  it("refuses over HTTP with the field and the rule, starts no run, and logs none of the text", async () => {
    const { serve, dir, logs } = await desk();
    const response = await fetch(`${await serve({ port: 0 })}/v1/agent/invoke`, {
      method: "POST",
      headers: { authorization: "Bearer shop-key", "content-type": "application/json" },
      body: JSON.stringify({ agent: "desk", input: { n: 1, items: ["ok", { "a/b": "exec(secret)" }] } }),
    });
    expect(response.status).toBe(400);
    expect(await response.json()).toMatchObject({
      code: "INPUT_REJECTED",
      errors: [{ path: "/items/1/a~1b", message: "breaks the rule code_call" }],
    });
    expect(started(dir)).toEqual([]);
    expect(logs).toContainEqual(expect.objectContaining({ rules: ["code_call"], action: "block" }));
    expect(JSON.stringify(logs)).not.toContain("secret");
  });

  it("reads keys too, and quotes only a short one", async () => {
    const { send } = await desk();
    await expect(send({ a: { "exec(x)": 1 } })).rejects.toMatchObject({
      errors: [{ path: "/a/exec(x)", message: "has a name that breaks the rule code_call" }],
    });
    await expect(send({ a: { [`exec(${"x".repeat(999)})`]: 1 } })).rejects.toMatchObject({ errors: [{ path: "/a" }] });
  });

  it("lets an agent flag instead, and journals the rule", async () => {
    const { send, dir } = await desk({ scan: { input: "flag" } });
    await send({ message: "exec(x)" });
    await send({ message: "Hello" });
    expect(started(dir).map(({ flags }) => flags)).toEqual([["code_call"], undefined]);
  });

  it("passes the largest inputs, and reads them to the end", async () => {
    const { send } = await desk();
    for (const unit of ["Where is my card? ", "退款还没有到账。", "http://"]) {
      const parts = Array(4).fill(unit.repeat(Math.floor(262_000 / Buffer.byteLength(unit))));
      expect(await send({ parts })).toMatchObject({ status: "completed" });
      await expect(send({ parts, last: "exec(x)" })).rejects.toMatchObject({ errors: [{ path: "/last" }] });
    }
  });

  it("reads an input past the default body limit in pieces", async () => {
    const { send } = await desk({ limits: { max_body_bytes: 8_000_000 } });
    const parts = Array(30).fill("ecosystem( ".repeat(10_000));
    expect(await send({ parts })).toMatchObject({ status: "completed" });
    await expect(send({ parts: parts.with(27, "exec(x)") })).rejects.toMatchObject({ errors: [{ path: "/parts/27" }] });
  });

  it("keeps the order of requests, whatever their size", async () => {
    const { send, dir } = await desk({ limits: { max_body_bytes: 8_000_000 } });
    const inputs = Array.from({ length: 1200 }, (_, n) => ({
      n,
      text: n % 500 === 3 ? Array(8).fill("long ".repeat(40_000)) : n % 2 ? "short" : null,
    }));
    await Promise.all(inputs.map((input) => send(input)));
    expect(started(dir).map(({ input }) => input.n)).toEqual(inputs.map(({ n }) => n));
  });

  it("keeps the order of a session's messages", async () => {
    const { say, runtime } = await shop({ script: () => "Noted." });
    const { session_id: sessionId } = await say("first");
    await Promise.all(["long ".repeat(5000), "third"].map((message) => say(message, { sessionId })));
    expect(started(runtime.dir).map(({ input }) => String(input.message).slice(0, 4))).toEqual([
      "firs",
      "long",
      "thir",
    ]);
  });

  it("does not keep a program alive that never closes its runtime", async () => {
    const program = `import { createRuntime } from ${JSON.stringify(new URL("../../../dist/index.js", import.meta.url))};
      const runtime = await createRuntime(${JSON.stringify(deskProject())});
      console.log((await runtime.invoke({ agent: "desk", input: { a: "b" } })).status);`;
    const { ended } = startNode(["--input-type=module", "-e", program], { cwd: tempFolder() });
    expect(await ended).toMatchObject({ code: 0, stdout: "completed\n" });
  });
});

describe("fields", () => {
  it("can each be traced to the key or string that they came from", () => {
    const traced = (value: unknown) => {
      const joined = joinFields(value as Json);
      const fields = placeOf(value as Json, 0) ? joined.split("\0") : [];
      for (const [index, field] of fields.entries()) {
        const { path = [], isKey } = placeOf(value as Json, index) ?? {};
        expect(String(isKey ? path.at(-1) : valueAt(value, path)).replaceAll("\0", "")).toBe(field);
      }
      expect(placeOf(value as Json, fields.length)).toBeUndefined();
    };
    fc.assert(fc.property(fc.jsonValue({ stringUnit: "binary-ascii" }), traced), { seed: 1 });
  });

  it("lose no passage on the cut between two pieces", () => {
    const passage = "a passage of some words";
    for (const filler of ["x", "退", " "]) {
      for (let shift = -30; shift <= 30; shift += 6) {
        const pieces = piecesOf(filler.repeat(349_525 + shift) + passage + filler.repeat(MAX_PIECE_BYTES));
        expect(pieces.some(({ text }) => text.includes(passage))).toBe(true);
        expect(pieces.every(({ text }) => Buffer.byteLength(text) <= MAX_PIECE_BYTES)).toBe(true);
      }
    }
  });
});

import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { uncappedPart } from "../../../src/harness/scanner/caps.js";
import type { CpuClock } from "../../../src/harness/scanner/cpu-clock.js";
import { compileModule } from "../../../src/harness/scanner/modules.js";
import { PINNED_KEY } from "../../../src/harness/scanner/pinned-key.js";
import { Pool } from "../../../src/harness/scanner/pool.js";
import { startNode } from "../../support/cli.js";
import { tempFolder } from "../../support/temp.js";
import { assemble, desk, deskProject, FIND, moduleThat, SPIN, signed } from "./support.js";

describe("the built-in module", () => {
  it("stops the start when one of its bytes is changed", async () => {
    const root = resolve(import.meta.dirname, "../../..");
    const copy = tempFolder({ "project/troika.yaml": JSON.stringify(deskProject()) });
    for (const part of ["dist", "package.json", "sandbox/scanner.wasm", "sandbox/scanner.wasm.sig"])
      cpSync(join(root, part), join(copy, part), { recursive: true });
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    const bytes = readFileSync(join(copy, "sandbox/scanner.wasm"));
    // A change that leaves a valid module, which no longer knows this call.
    bytes.write("q", bytes.indexOf("passthru"));
    writeFileSync(join(copy, "sandbox/scanner.wasm"), bytes);

    const { ended } = startNode(["dist/cli/main.js", "serve", "project", "--port", "0"], { cwd: copy });

    expect(await ended).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining('scanner.wasm" does not match its signature'),
    });
  });
});

describe("an operator's module", () => {
  it("adds its rules to the built-in ones", async () => {
    const { send, verdictOn } = await desk(signed(moduleThat(FIND)));
    await expect(send({ note: "Hello!" })).rejects.toMatchObject({
      errors: [{ path: "/note", message: "breaks the rule own/own_rule" }],
    });
    expect([await verdictOn("Hello"), await verdictOn("exec(x)")]).toEqual(["passed", "code_call"]);
  });

  const good = signed(moduleThat(FIND));
  const withMemory = (memory: string, more = "") => signed(moduleThat(FIND, { memory, more }));
  const withPart = (more: string) => signed(moduleThat(FIND, { more }));
  it.each([
    ["was changed", { ...good, files: { ...good.files, "own.wasm": moduleThat("") } }, "does not match its signature"],
    [
      "another key signed",
      { ...good, sandbox: { modules: [{ file: "own.wasm", public_key: PINNED_KEY }] } },
      "does not match its signature",
    ],
    ["has no signature", { ...good, files: { "own.wasm": moduleThat(FIND) } }, '"own.wasm.sig" does not exist'],
    ["has an empty signature", { ...good, files: { ...good.files, "own.wasm.sig": "" } }, "does not match"],
    ["is not WebAssembly", signed(Buffer.from("hello")), "is not a WebAssembly module"],
    ["has an import", withPart('(import "env" "now" (func))'), "imports env.now"],
    ["has no maximum memory", withMemory("(memory 1)"), "at most 64 MiB"],
    ["may grow past the cap", withMemory("(memory 1 1025)"), "at most 64 MiB"],
    ["could sleep on shared memory", withMemory("(memory 1 1 shared)"), "not shared"],
    ["has an unbounded table", withPart("(table 1 funcref)"), "one table of functions"],
    ["lacks an export", signed(assemble('(module (memory (export "memory") 1 1))')), 'export the function "buffer"'],
    ["traps as it starts", withPart('(func (export "init") unreachable)'), '"own" could not start: unreachable'],
    ["spins as it starts", withPart(`(func $s ${SPIN}) (start $s)`), '"own" could not start: it ran for over 2000 ms'],
  ])("stops the start if it %s", async (_, setup, message) => {
    await expect(desk(setup)).rejects.toThrow(message);
  });

  it("is held to the caps whatever else its binary holds", () => {
    const maximum = (most: number) => fc.option(fc.oneof(fc.nat(most), fc.integer({ min: most, max: most * 60 })));
    const isJudged = (pages: number | null, entries: number | null, functions: number) => {
      const bytes = assemble(`(module ${"(func (param i32))".repeat(functions)}
        (table 0 ${entries ?? ""} funcref) (memory 0 ${pages ?? ""}) (data "\\05\\03\\01\\00\\01"))`);
      const isCapped = pages !== null && pages <= 1024 && entries !== null && entries <= 100_000;
      expect(uncappedPart(bytes) === undefined).toBe(isCapped);
    };
    fc.assert(fc.property(maximum(1024), maximum(100_000), fc.nat(300), isJudged), { seed: 1 });
  });

  it("is stopped when it spins forever, while the requests around it go on", async () => {
    const { verdictOn, logs } = await desk({ ...signed(moduleThat(SPIN)), scan: { input: "flag" } });
    const messages = ["a", "spin!", "b", "spin!", "spin!", "c"];
    expect(await Promise.all(messages.map((message) => verdictOn(message)))).toEqual(
      messages.map((message) => (message === "spin!" ? "own/timeout" : "passed")),
    );
    expect(await verdictOn("later")).toBe("passed");
    expect(logs.filter(({ rule }) => rule === "own/timeout")).toHaveLength(3);
  });

  it.each([
    ["traps", "unreachable"],
    ["recurses without end", "(drop (call 1 (local.get $length)))"],
    ["answers nonsense", "(return (i32.const 27))"],
    ["points outside its memory", "(return (i32.const -8))"],
    [
      "needs more than its memory",
      "(loop $l (br_if $l (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0)))) unreachable",
    ],
  ])("refuses only the request on which it %s", async (_, fault) => {
    const { verdictOn } = await desk(signed(moduleThat(fault)));
    const verdicts = await Promise.all(["a", "fault!", "b"].map((message) => verdictOn(message)));
    expect(verdicts).toEqual(["passed", "own/module_fault", "passed"]);
  });
});

describe("the timeout", () => {
  function poolOf(onMarker: string, clock?: CpuClock) {
    const pool = new Pool([{ name: "own", module: compileModule(moduleThat(onMarker), "own") }], clock);
    onTestFinished(() => pool.close());
    return pool;
  }

  it("holds another source up for one spinning text, not for all of them", async () => {
    const pool = poolOf(SPIN);
    const order: string[] = [];
    const scan = (lane: string, text: string) => pool.scan(lane, text).then(() => order.push(lane));
    await Promise.all([scan("bad", "!"), scan("bad", "!"), scan("bad", "!"), scan("good", "hello")]);
    expect(order).toEqual(["bad", "good", "bad", "bad"]);
  });

  it("does not count the time in which the thread got no processor", async () => {
    let reads = 0;
    const pool = poolOf(SPIN, () => ({ ms: Math.max(0, ++reads - 100) * 10, isExact: true }));
    await pool.started();
    reads = 0;
    expect(await pool.scan("shop", "!")).toMatchObject({ cause: "timeout" });
    expect(reads).toBe(105);
  });

  it("does not take one pause of the whole machine for a slow module", async () => {
    let reads = 0;
    const pool = poolOf(SPIN, () => ({ ms: ++reads + (reads > 3 ? 60_000 : 0), isExact: true }));
    await pool.started();
    reads = 0;
    expect(await pool.scan("shop", "!")).toMatchObject({ cause: "timeout" });
    expect(reads).toBeGreaterThan(30);
  });

  it("tries once more where only the whole process's time is known", async () => {
    const threads = new Set<number>();
    const pool = poolOf(SPIN, (threadId) => {
      threads.add(threadId);
      return { ms: performance.now(), isExact: false };
    });
    expect(await pool.scan("shop", "!")).toMatchObject({ cause: "timeout" });
    // Only Linux tells threads apart.
    expect(threads.size).toBe(process.platform === "linux" ? 2 : 1);
  });

  it("is not set off by a main thread that stood still", async () => {
    const pool = poolOf(FIND);
    const verdict = pool.scan("shop", "hello");
    await new Promise(setImmediate);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    expect(await verdict).toEqual([]);
  });

  it("leaves no request waiting when the sandbox closes", async () => {
    const pool = poolOf(SPIN, () => ({ ms: 0, isExact: true }));
    const verdicts = Promise.allSettled([pool.scan("a", "!"), pool.scan("b", "hello")]);
    await pool.close();
    expect(await verdicts).toMatchObject(Array(2).fill({ reason: { code: "SERVICE_UNAVAILABLE" } }));
  });
});

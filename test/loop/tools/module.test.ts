import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { checkJson } from "../../../src/core/parse-json.js";
import { plainJson } from "../../../src/loop/tools/module/plain-json.js";
import { ToolError } from "../../../src/loop/tools/module/tool-error.js";
import { tempFolder } from "../../support/temp.js";
import { context, manualTimeout, transportsIn } from "./support.js";

const call = async (run, args = {}, overrides = {}) =>
  (await transportsIn().open("tool", { run })).call(args, context(overrides));
const throwing = (thrown) => () => {
  throw thrown;
};

describe("loading", () => {
  const typed = 'import { n } from "./lib.js"; const wrong: string = n; export const refund = () => wrong;';
  it.each([
    ["a.ts", { "a.ts": `${typed} export default () => 0;`, "lib.ts": "export const n: number = 1;" }],
    ["a.ts", { "a.ts": "\uFEFFawait 0;\r\nexport default async () => 1;" }],
    ["c#/a.ts#other", { "c#/a.ts": "export const refund = () => 0, other = () => 1;" }],
    ["a.mjs", { "a.mjs": "export const refund = () => 1; export default () => 0;" }],
    ["a.mjs", { "a.mjs": "export default () => 1;" }],
    ["a.js", { "a.js": "export function refund() { return 1; }" }],
    ["a.js", { "a.js": "module.exports = { refund: () => 1 };" }],
    ["a.cjs", { "a.cjs": "module.exports = () => 1;" }],
  ])("finds the function of %s in %j", async (module, files) => {
    const transport = await transportsIn(tempFolder(files)).open("refund", { module });
    expect(await transport.call({}, context())).toEqual({ ok: true, data: 1 });
  });

  it.each(["ts", "mjs"])("gives the tools of one .%s file one copy of its state", async (extension) => {
    const module = `shop.${extension}`;
    const transports = transportsIn(tempFolder({ [module]: "let n = 0; export const a = () => ++n, b = () => ++n;" }));
    const [a, b] = await Promise.all([transports.open("a", { module }), transports.open("b", { module })]);
    await a.call({}, context());
    expect(await b.call({}, context())).toEqual({ ok: true, data: 2 });
  });

  it.each([
    ["none.ts", /no file none.ts/, /relative to the project/],
    ["a.ts", /no function named "constructor" or "default"/, /a.ts#refund/],
    ["a.ts#limit", /no function named "limit"/, /exports refund/],
    ["broken.ts", /could not be loaded/, /Mend/],
  ])("says what is wrong with %s", async (module, message, hint) => {
    const folder = tempFolder({ "a.ts": "export const limit = 1, refund = () => 1;", "broken.ts": "export const (" });
    await expect(transportsIn(folder).open("constructor", { module })).rejects.toMatchObject({
      code: "BAD_PROJECT",
      message: expect.stringMatching(message),
      hint: expect.stringMatching(hint),
    });
  });
});

describe("a call", () => {
  class OutOfStock extends ToolError {
    override name = "OutOfStock";
  }
  it.each([
    new ToolError("No stock.", { data: { left: 0n } }),
    new OutOfStock("No stock.", { data: { left: 0n } }),
    Object.assign(new Error("No stock."), { name: "ToolError", data: { left: 0n } }),
  ])("takes %s as a promise that nothing was done", async (error) => {
    const failure = { code: "TOOL_ERROR", message: "No stock.", ambiguous: false, transient: false };
    expect(await call(throwing(error))).toEqual({ ok: false, ...failure, data: { left: "0" } });
  });

  it("takes any other throw as an unknown outcome", async () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    for (const thrown of [new TypeError("x"), "text", undefined, Object.create(null), Symbol("s"), proxy]) {
      expect(await call(throwing(thrown))).toMatchObject({ code: "TOOL_ERROR", ambiguous: true, transient: true });
    }
  });

  it("hides a password in a thrown message", async () => {
    const outcome = await call(throwing(new Error("No route to postgres://app:h@sh@db/shop")));
    expect(outcome.message).toBe("No route to postgres://***@db/shop");
  });

  it("shares no object with the tool", async () => {
    const args = { items: [1] };
    const kept = { list: [1] };
    const outcome = await call((own) => own.items.push(2) && kept, args);
    kept.list.push(2);
    expect([args, outcome.data]).toEqual([{ items: [1] }, { list: [1] }]);
  });

  it("abandons a function that ignores the signal, and absorbs its late rejection", async () => {
    const { signal, strike } = manualTimeout();
    const late = {};
    late.promise = new Promise((_resolve, reject) => Object.assign(late, { reject }));
    const run = () => {
      strike();
      return late.promise;
    };
    expect(await call(run, {}, { signal })).toMatchObject({ code: "TIMEOUT", ambiguous: true });
    // An unhandled rejection would fail the test run.
    late.reject(new Error("late"));
    await sleep(10);
  });

  it("does not start once aborted", async () => {
    const run = vi.fn();
    expect(await call(run, {}, { signal: AbortSignal.abort() })).toMatchObject({ code: "ABORTED", ambiguous: false });
    expect(run).not.toHaveBeenCalled();
  });
});

describe("a returned value", () => {
  const cycle = { id: 1 };
  cycle.self = cycle;
  const shared = { n: 1 };
  it.each([
    ["undefined", undefined, null],
    ["numbers", [2n ** 64n, Number.NaN, -0, 1e21], ["18446744073709551616", null, 0, "1e+21"]],
    ["dates", [new Date(0), new Date(Number.NaN)], ["1970-01-01T00:00:00.000Z", null]],
    ["collections", new Map([["a", new Set([1])]]), { a: [1] }],
    ["bytes", Buffer.from("hi"), "aGk="],
    ["an error", new RangeError("far"), { name: "RangeError", message: "far" }],
    ["functions", { f() {}, list: [() => 1] }, { list: [null] }],
    ["a cycle", cycle, { id: 1, self: "[circular]" }],
    ["a repeat", [shared, shared], [{ n: 1 }, { n: 1 }]],
    ["a getter", Object.defineProperty({}, "a", { enumerable: true, get: throwing(1) }), { a: "[unreadable]" }],
  ])("becomes JSON: %s", async (_name, value, data) => {
    expect(await call(() => value)).toEqual({ ok: true, data });
  });

  it("is cut where it is too deep, or too large once written out", () => {
    let deep = [];
    for (let level = 0; level < 100_000; level++) deep = [deep];
    expect(JSON.stringify(plainJson(deep))).toBe(`${"[".repeat(64)}"[too deep]"${"]".repeat(64)}`);
    let doubled = ["x".repeat(100)];
    for (let level = 0; level < 50; level++) doubled = [doubled, doubled];
    expect(plainJson(doubled).at(-1)).toBe("[too large]");
    expect(plainJson(new Array(2 ** 31)).at(-1)).toBe("[too large]");
  });

  it("is always plain JSON, and keeps `__proto__` as a key", () => {
    const anything = fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
    });
    fc.assert(
      fc.property(anything, (value) => checkJson(plainJson(value)) === undefined),
      { seed: 1, numRuns: 300 },
    );
    expect(JSON.stringify(plainJson(JSON.parse('{"__proto__":{"a":1}}')))).toBe('{"__proto__":{"a":1}}');
  });
});

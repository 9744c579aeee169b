import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { types } from "node:util";
import { cacheFolder } from "../../../core/cache-folder.js";
import { messageOf, TroikaError } from "../../../core/errors.js";
import type { JsonObject } from "../../../core/json.js";
import { untilAborted } from "../failures.js";
import type { ToolContext, ToolFunction, ToolOutcome, Transport } from "../transport.js";
import { returnedOutcome, thrownOutcome, unexpected } from "./outcome.js";

const MAX_YIELDS = 10_000;
const YIELDS_PER_TURN = 100;

export function functionTransport(run: ToolFunction, isQuery: boolean): Transport {
  return {
    call: (args, context, onLate) =>
      untilAborted(
        context.signal,
        () => true,
        () => attempt(run, args, context, isQuery),
        onLate,
      ),
    async close() {},
  };
}

async function attempt(
  run: ToolFunction,
  args: JsonObject,
  context: ToolContext,
  isQuery: boolean,
): Promise<ToolOutcome> {
  try {
    const returned = await run(structuredClone(args), context);
    const iterator = iteratorOf(returned);
    // A write that has begun is never left half done because its time ran out.
    const last = iterator ? await lastOf(iterator, isQuery ? context.signal : undefined) : { value: returned };
    if (last) return await returnedOutcome(last.value, isQuery, context.signal);
    return unexpected(`The tool was stopped before its end. It may yield ${MAX_YIELDS} values at most.`);
  } catch (thrown) {
    return thrownOutcome(thrown);
  }
}

type AnyIterator = AsyncIterator<unknown, unknown> | Iterator<unknown, unknown>;

/** A generator's body has not run when it is returned. Lists, Maps and Sets are plain results. */
function iteratorOf(value: unknown): AnyIterator | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (Symbol.asyncIterator in value) return (value as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  return types.isGeneratorObject(value) ? value : undefined;
}

/** What it returns, else what it last yielded. Undefined if it had to be stopped. */
async function lastOf(iterator: AnyIterator, signal?: AbortSignal): Promise<{ value: unknown } | undefined> {
  let last: unknown;
  for (let count = 0; count <= MAX_YIELDS && !signal?.aborted; count++) {
    const step = await iterator.next();
    const value = await step.value;
    if (step.done) return { value: value === undefined ? last : value };
    last = value;
    // A generator that waits for nothing would keep every timer from firing.
    if ((count + 1) % YIELDS_PER_TURN === 0) await nextTurn();
  }
  await iterator.return?.();
  return undefined;
}

/** Loads the function that a `module:` setting names. */
export async function loadFunction(projectDir: string, toolName: string, reference: string) {
  const [, file = reference, exportName] = /^(.*)#([^#/\\.]+)$/.exec(reference) ?? [];
  const exported = await importFile(resolve(projectDir, file), file, toolName);
  const functions = Object.keys(exported).filter((name) => typeof exported[name] === "function");
  const wanted = exportName === undefined ? [toolName, "default"] : [exportName];
  const found = wanted.find((name) => functions.includes(name));
  if (found !== undefined)
    return { run: exported[found] as ToolFunction, code: readFileSync(resolve(projectDir, file), "utf8") };
  throw new TroikaError("BAD_PROJECT", {
    message: `Tool "${toolName}": ${file} exports no function named ${wanted.map((name) => `"${name}"`).join(" or ")}.`,
    hint:
      functions.length > 0
        ? `It exports ${functions.join(", ")}. Name one, as in "${file}#${functions[0]}".`
        : "Export the tool from it, as in `export default async function (args, context) { ... }`.",
  });
}

async function importFile(path: string, file: string, toolName: string): Promise<Record<string, unknown>> {
  try {
    if (!statSync(path).isFile()) throw new Error("Not a file.");
  } catch (cause) {
    throw new TroikaError("BAD_PROJECT", {
      message: `Tool "${toolName}": there is no file ${file}.`,
      hint: `The path is relative to the project's folder, so it was looked for at ${path}.`,
      cause,
    });
  }
  const { createJiti } = await import("jiti");
  try {
    const loaded = await createJiti(path, { fsCache: cacheFolder("tools") ?? false }).import<Record<string, unknown>>(
      path,
    );
    // CommonJS exports arrive as the module itself, or under `default`.
    if (typeof loaded === "function") return { default: loaded, ...Object(loaded) };
    return { ...Object(loaded?.default), ...loaded };
  } catch (cause) {
    throw new TroikaError("BAD_PROJECT", {
      message: `Tool "${toolName}": ${file} could not be loaded: ${messageOf(cause)}`,
      hint: "Mend the file, and install the packages that it imports in the project's folder.",
      cause,
    });
  }
}

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { cacheFolder } from "../../core/cache-folder.js";
import { messageOf, TroikaError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { failed, safeMessage, untilAborted } from "./failures.js";
import { plainJson } from "./plain-json.js";
import { isToolError } from "./tool-error.js";
import type { ToolContext, ToolFunction, ToolOutcome, Transport } from "./transport.js";

export function functionTransport(run: ToolFunction): Transport {
  return {
    call: (args, context) =>
      untilAborted(
        context.signal,
        () => true,
        () => attempt(run, args, context),
      ),
    async close() {},
  };
}

async function attempt(run: ToolFunction, args: JsonObject, context: ToolContext): Promise<ToolOutcome> {
  try {
    return { ok: true, data: plainJson(await run(structuredClone(args), context)) };
  } catch (thrown) {
    return thrownOutcome(thrown);
  }
}

function thrownOutcome(thrown: unknown): ToolOutcome {
  const unexpected = (message: string) => failed({ code: "TOOL_ERROR", message, ambiguous: true, transient: true });
  try {
    const said = plainJson(typeof thrown === "object" && thrown && "message" in thrown ? thrown.message : thrown);
    const message = safeMessage(typeof said === "string" ? said : JSON.stringify(said)) || "The tool gave no reason.";
    if (!isToolError(thrown)) return unexpected(message);
    const data = thrown.data === undefined ? {} : { data: plainJson(thrown.data) };
    return failed({ code: "TOOL_ERROR", message, ambiguous: false, transient: false, ...data });
  } catch {
    return unexpected("The tool threw a value that cannot be read.");
  }
}

/** Loads the function that a `module:` setting names. */
export async function loadFunction(projectDir: string, toolName: string, reference: string): Promise<ToolFunction> {
  const [, file = reference, exportName] = /^(.*)#([^#/\\.]+)$/.exec(reference) ?? [];
  const exported = await importFile(resolve(projectDir, file), file, toolName);
  const functions = Object.keys(exported).filter((name) => typeof exported[name] === "function");
  const wanted = exportName === undefined ? [toolName, "default"] : [exportName];
  const found = wanted.find((name) => functions.includes(name));
  if (found !== undefined) return exported[found] as ToolFunction;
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

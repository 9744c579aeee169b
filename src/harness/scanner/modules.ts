import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, TroikaError } from "../../core/errors.js";
import type { Path, Report } from "../../project/problem.js";
import { readBytes, readText } from "../../project/text-file.js";
import { MAX_MEMORY_BYTES, uncappedPart } from "./caps.js";
import type { SandboxConfig } from "./config.js";
import { MAX_FINGERPRINTS, readFingerprints } from "./fingerprints.js";
import type { ScanModule } from "./messages.js";
import { PINNED_KEY } from "./pinned-key.js";
import { isSigned, signatureFile } from "./signature.js";

export const MAX_MODULE_MB = 16;
const BUILT_IN_FILE = fileURLToPath(new URL("../../../sandbox/scanner.wasm", import.meta.url));
const NEEDED_EXPORTS = { memory: "memory", buffer: "function", scan: "function" };

/** Compiles a module that imports nothing, cannot outgrow its cap, and has a scanner's exports. */
export function compileModule(bytes: Uint8Array, name: string): WebAssembly.Module {
  const refuse = (what: string, hint: string) => new TroikaError("BAD_FILE", { message: `"${name}" ${what}.`, hint });
  let module: WebAssembly.Module;
  try {
    module = new WebAssembly.Module(bytes);
  } catch (error) {
    throw refuse(`is not a WebAssembly module (${messageOf(error)})`, "Give the compiled .wasm file.");
  }
  const [wanted] = WebAssembly.Module.imports(module);
  if (wanted)
    throw refuse(
      `imports ${wanted.module}.${wanted.name}, and a scanner may import nothing`,
      "Build it for wasm32-unknown-unknown, without WASI.",
    );
  const uncapped = uncappedPart(bytes);
  if (uncapped) throw refuse(uncapped, `With Rust or Clang, link with --max-memory=${MAX_MEMORY_BYTES}.`);
  const exports = WebAssembly.Module.exports(module);
  for (const [needed, kind] of Object.entries(NEEDED_EXPORTS)) {
    if (exports.some((each) => each.name === needed && each.kind === kind)) continue;
    throw refuse(`does not export the ${kind} "${needed}"`, "Export memory, buffer(length) and scan(length).");
  }
  return module;
}

function readSigned(file: string, name: string, publicKey: string, hint: string): WebAssembly.Module {
  // Read once, so that the bytes that are checked are the bytes that run.
  const bytes = readBytes(file, name, MAX_MODULE_MB);
  if (isSigned(bytes, readText(signatureFile(file), signatureFile(name)), publicKey)) return compileModule(bytes, name);
  const message = `"${name}" does not match its signature: it was changed, or signed with another key.`;
  throw new TroikaError("BAD_FILE", { message, hint });
}

export const builtInModule = (): WebAssembly.Module =>
  readSigned(BUILT_IN_FILE, BUILT_IN_FILE, PINNED_KEY, "Install Troika again, and find out what changed the file.");

/** The built-in scanner with its settings, and then the operator's. Reports the faults in the project's files. */
export function loadModules(dir: string, config: SandboxConfig, report: Report): ScanModule[] {
  const module = builtInModule();
  function orReport<T>(path: Path, read: () => T[]): T[] {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof TroikaError)) throw error;
      report(["sandbox", ...path], error.message, error.hint);
      return [];
    }
  }
  const fingerprints = config.fingerprints.flatMap((file, index) =>
    orReport(["fingerprints", index], () => readFingerprints(resolve(dir, file), file)),
  );
  if (fingerprints.length > MAX_FINGERPRINTS)
    report(["sandbox", "fingerprints"], `These lists hold over ${MAX_FINGERPRINTS} fingerprints.`, "List fewer texts.");
  const settings = [
    ...(config.starter_fingerprints ? ["starter"] : []),
    ...config.allow_urls.map((prefix) => `allow ${prefix}`),
    ...fingerprints,
  ].join("\n");
  const hint = "If you made the change, sign it again with `troika sandbox sign`. Otherwise check `public_key`.";
  const own = config.modules.flatMap(({ file, public_key }, index) =>
    orReport(["modules", index, "file"], () => [
      { name: basename(file, ".wasm"), module: readSigned(resolve(dir, file), file, public_key, hint) },
    ]),
  );
  return [{ module, settings }, ...own];
}

import { TroikaError } from "../../core/errors.js";
import { readText } from "../../project/text-file.js";
import { Guest } from "./guest.js";

/** About 1 MB of text. Many more would outgrow the processor's cache, and bring a large input near the timeout. */
export const MAX_FINGERPRINTS = 100_000;

/** A list has a fingerprint a line, and may have blank lines and comments. */
export function readFingerprints(file: string, name: string): string[] {
  return readText(file, name)
    .split("\n")
    .flatMap((text, index) => {
      const line = text.trim();
      if (line === "" || line.startsWith("#")) return [];
      if (/^[\da-f]{16}$/.test(line)) return line;
      throw new TroikaError("BAD_FILE", {
        message: `Line ${index + 1} of "${name}" is not a fingerprint.`,
        hint: "Make the list from your texts with `troika sandbox fingerprint`.",
      });
    });
}

/** The scanner hashes the texts itself, so that a list and a scan cannot disagree. */
export function fingerprinter(builtIn: WebAssembly.Module): (text: string) => string[] {
  const guest = new Guest(builtIn);
  return (text) => {
    const pointer = guest.exports.fingerprint?.(guest.write(Buffer.from(text))) ?? 0;
    return guest.read(pointer, Number.POSITIVE_INFINITY).split("\n").slice(0, -1);
  };
}

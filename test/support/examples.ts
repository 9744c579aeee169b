import { cpSync } from "node:fs";
import { basename, resolve } from "node:path";
import { tempFolder } from "./temp.js";

export const exampleFolder = (name: string) => resolve(import.meta.dirname, "../../examples", name);

/** For one test, and without the keys, addresses and store that a developer may have left in the checkout. */
export function copyOfExample(name: string, files: Record<string, string | Uint8Array> = {}): string {
  const dir = tempFolder(files);
  cpSync(exampleFolder(name), dir, { recursive: true, filter: (path) => !basename(path).startsWith(".") });
  return dir;
}

import { execFileSync } from "node:child_process";

/** The store's threads and the command line run from dist/, so it must match the source. */
export default function build(): void {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: "inherit" });
  execFileSync(process.execPath, ["scripts/bundle.mjs"], { stdio: "inherit" });
}

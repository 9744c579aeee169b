import { execFileSync } from "node:child_process";

/** The store's threads and the command line run from dist/, so it must match the source. */
export default function build(): void {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: "inherit" });
  // PostgreSQL takes SQLite's place through an import, and a bundle would no longer have it.
  if (process.env.TEST_STORE === "postgres") return;
  execFileSync(process.execPath, ["scripts/bundle.mjs"], { stdio: "inherit" });
}

// Reads a setting as troika.yaml does: from the environment, or else from .env.
import { existsSync, readFileSync } from "node:fs";
import { parseEnv } from "node:util";

const file = new URL(".env", import.meta.url);
const settings = { ...(existsSync(file) ? parseEnv(readFileSync(file, "utf8")) : {}), ...process.env };

export function setting(name, fallback) {
  const value = settings[name] || fallback;
  if (!value) throw new Error(`Set ${name}, in .env or the environment.`);
  return value;
}

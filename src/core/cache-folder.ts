import { mkdirSync } from "node:fs";
import { join } from "node:path";

/**
 * A folder of this user's for compiled code, or undefined where none can be made. Node and jiti would use the temporary
 * folder, where other users can write.
 */
export function cacheFolder(name: string): string | undefined {
  const { XDG_CACHE_HOME, LOCALAPPDATA, HOME } = process.env;
  const base = XDG_CACHE_HOME || LOCALAPPDATA || (HOME && join(HOME, ".cache"));
  if (!base) return undefined;
  const folder = join(base, "troika", name);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  } catch {
    return undefined;
  }
}

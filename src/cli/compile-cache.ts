import module from "node:module";
import { cacheFolder } from "../core/cache-folder.js";

/** Keeps what V8 compiles for the next start. Node 20 cannot, and a folder that the user has named stays in force. */
export function useCompileCache(): void {
  const { enableCompileCache } = module as { enableCompileCache?(folder: string): unknown };
  const folder = enableCompileCache && !process.env.NODE_COMPILE_CACHE && cacheFolder("node");
  if (!folder) return;
  enableCompileCache(folder);
  // Threads learn of it only this way.
  process.env.NODE_COMPILE_CACHE = folder;
}

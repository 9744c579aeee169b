import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** A library that is loaded on first use, so that the commands and threads that never use it start sooner. */
export function lazy<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= require(name) as Library);
}

const undiciPackage = lazy<typeof import("undici")>("undici");

/** The copy that loads first serves every `fetch` in the process, and Node 20's fails some requests on this one's pool. */
export function undici(): typeof import("undici") {
  // Reading it loads Node's own copy.
  void globalThis.Headers;
  return undiciPackage();
}

export const re2 = lazy<typeof import("re2js")>("re2js");
/** To import it is to read all its exports, one of which loads Node's own copy of undici. */
export const nodeHttp = lazy<typeof import("node:http")>("node:http");

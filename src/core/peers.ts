import { createRequire } from "node:module";
import { join } from "node:path";
import { TroikaError } from "./errors.js";

/** Few projects need these, and together they are several times the size of all the rest. */
const PEERS = {
  "pdfjs-dist": { job: "Reading a PDF", hint: "Run `npm install pdfjs-dist@5` in the project's folder." },
  "@huggingface/transformers": {
    job: "Embedding text on this machine",
    hint: "Run `npm install @huggingface/transformers@4` in the project's folder, or set `embeddings.base_url`.",
  },
  "onnxruntime-web": {
    job: "A feature of kind `model`",
    hint: "Run `npm install onnxruntime-web@1` in the project's folder.",
  },
};

/** The path of a file of an optional library, installed for the project in `dir` or beside Troika. */
export function findPeer(name: keyof typeof PEERS, file: string, dir: string): string {
  for (const from of [join(dir, "troika.yaml"), import.meta.url]) {
    try {
      return createRequire(from).resolve(name + file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
    }
  }
  const { job, hint } = PEERS[name];
  throw new TroikaError("BAD_USAGE", { message: `${job} needs ${name}, which is not installed.`, hint });
}

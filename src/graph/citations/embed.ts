import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { messageOf, TroikaError } from "../../core/errors.js";
import { findPeer } from "../../core/peers.js";
import { clip } from "../../core/printable.js";
import { DEFAULT_MODEL, type EmbeddingsConfig } from "./config.js";

/** Some endpoints take no more. */
const TEXTS_AT_ONCE = 10;
const TIMEOUT_MS = 120_000;

type Embed = (texts: string[]) => Promise<number[][]>;

/** What is used of @huggingface/transformers, whose own types are not installed. */
interface Transformers {
  env: { cacheDir: string; remoteHost: string };
  pipeline(task: string, model: string, options: object): Promise<Extractor>;
}
type Extractor = (texts: string[], options: object) => Promise<{ tolist(): number[][] }>;

const failure = (message: string, hint: string) => new TroikaError("SERVICE_UNAVAILABLE", { message, hint });

async function localModel(model: string, dir: string): Promise<Embed> {
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  const { env, pipeline }: Transformers = createRequire(import.meta.url)(
    findPeer("@huggingface/transformers", "", dir),
  );
  // Its own cache lies in node_modules, and is lost at the next install.
  env.cacheDir = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "troika", "models");
  env.remoteHost = process.env.HF_ENDPOINT || env.remoteHost;
  const source = model.startsWith(".") ? resolve(dir, model) : model;
  const extract = await pipeline("feature-extraction", source, { dtype: "fp32" }).catch((error) => {
    const hint = "Name a model that has onnx/model.onnx. Its first use needs Hugging Face, or a mirror in HF_ENDPOINT.";
    throw failure(`The model "${model}" cannot be loaded: ${messageOf(error)}`, hint);
  });
  return async (texts) => (await extract(texts, { pooling: "mean" })).tolist();
}

const answerShape = z.object({
  data: z.array(z.object({ index: z.int().default(0), embedding: z.array(z.number()).min(1) })),
});

const endpoint =
  ({ base_url = "", model, api_key }: EmbeddingsConfig): Embed =>
  async (input) => {
    try {
      const url = new URL(base_url);
      url.pathname = `${url.pathname.replace(/\/$/, "")}/embeddings`;
      const response = await fetch(url, {
        method: "POST",
        headers: { "content-type": "application/json", ...(api_key && { authorization: `Bearer ${api_key}` }) },
        body: JSON.stringify({ model, input, encoding_format: "float" }),
        redirect: "error",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (!response.ok) throw new Error(`it answered ${response.status}: ${await response.text()}`);
      const { data } = answerShape.safeParse(await response.json()).data ?? { data: [] };
      if (data.length !== input.length) throw new Error(`it gave ${data.length} embeddings for ${input.length} texts`);
      return data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding);
    } catch (error) {
      const cause = messageOf((error instanceof TypeError && error.cause) || error);
      const told = clip(api_key ? cause.replaceAll(api_key, "[key]") : cause, 300);
      throw failure(
        `The embeddings endpoint failed: ${told}`,
        "Check `embeddings` in troika.yaml. Nothing was changed.",
      );
    }
  };

/** A vector of length 1 for each text, so that a dot product is their cosine. */
export async function embedAll(
  texts: string[],
  config: EmbeddingsConfig,
  dir: string,
  onProgress?: (done: number, total: number) => void,
): Promise<Float32Array[]> {
  const embed = config.base_url ? endpoint(config) : await localModel(config.model ?? DEFAULT_MODEL, dir);
  const vectors: Float32Array[] = [];
  while (vectors.length < texts.length) {
    for (const vector of await embed(texts.slice(vectors.length, vectors.length + TEXTS_AT_ONCE))) {
      if (vector.length !== (vectors[0] ?? vector).length) {
        throw failure("The embeddings differ in length.", "Check that the endpoint serves one model under this name.");
      }
      const norm = Math.hypot(...vector) || 1;
      vectors.push(Float32Array.from(vector, (value) => value / norm));
    }
    onProgress?.(vectors.length, texts.length);
  }
  return vectors;
}

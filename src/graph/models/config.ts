import { z } from "zod";

export const DEFAULT_MODEL_TIMEOUT_MS = 100;
export const MAX_MODEL_TIMEOUT_MS = 10_000;

/** A draft can come from over the network, and must not name the server's other files. */
const isInProject = (file: string) => file.endsWith(".onnx") && !/^\/|[\\:\0]|(^|\/)\.\.\//.test(file);

export const modelFeatureConfig = z.strictObject({
  file: z
    .string()
    .refine(isInProject, "Give the path of an .onnx file in the project's folder, as in models/anomaly.onnx.")
    .describe("The ONNX file, from the project's folder."),
  sha256: z
    .string()
    .regex(/^[0-9a-f]{64}$/, "Give the 64 hexadecimal digits that `sha256sum` prints for the file.")
    .describe("The file's hash. Another model is thus another version of the subgraph."),
  inputs: z
    .array(z.string().min(1))
    .min(1)
    .max(200)
    .describe("The numbers of one event: CEL over `input` and `age_s`, its seconds before this request."),
  events: z.int().min(1).max(200).optional().describe("How many of the latest events the model takes. Default: 1."),
  output: z.string().min(1).optional().describe("The output that ends in the score. Default: the first of floats."),
  timeout_ms: z
    .int()
    .min(1)
    .max(MAX_MODEL_TIMEOUT_MS)
    .optional()
    .describe(`After so long, the feature is unknown. Default: ${DEFAULT_MODEL_TIMEOUT_MS}.`),
});

export type ModelFeatureConfig = z.infer<typeof modelFeatureConfig>;

/** Whose events a model reads, and from when. */
export interface ModelQuery {
  entity: string;
  windowMs: number;
  excludeCurrent: boolean;
  subgraph: string;
  key: string;
  model: ModelFeatureConfig;
}

/** The store gives `rows`. The runtime puts the score in their place, outside the store's transaction. */
export interface ModelAnswer {
  /** Each event's inputs in turn, oldest first. NaN stands for what is unknown, and fills the front when events are few. */
  rows?: Float32Array;
  score?: number | null;
  failure?: string;
}

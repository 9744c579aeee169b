import { z } from "zod";

export const DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

export const embeddingsConfig = z
  .strictObject({
    model: z
      .string()
      .min(1)
      .optional()
      .describe(`The endpoint's model or, without one, a Hugging Face model or a ./folder. Default: ${DEFAULT_MODEL}.`),
    base_url: z
      .url({ protocol: /^https?$/, error: "Must be an http or https URL, such as https://api.openai.com/v1." })
      .optional()
      .describe("The URL before /embeddings, of an API like OpenAI's. Without it, the model runs on this machine."),
    api_key: z
      .string()
      .regex(/^[ -~]*$/, "Must be one line of printable ASCII, as it goes in a header.")
      .optional()
      .describe("The endpoint's key."),
  })
  .refine(({ base_url, model }) => base_url === undefined || model !== undefined, {
    path: ["model"],
    error: "An endpoint needs the name of its model.",
  });

export type EmbeddingsConfig = z.infer<typeof embeddingsConfig>;

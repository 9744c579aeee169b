import { z } from "zod";
import { type Bundle, MAX_TIMEOUT_MS } from "../../graph/remote/protocol.js";
import { httpUrl } from "../../loop/tools/transport-config.js";

export const DEFAULT_TIMEOUT_MS = 200;

export const remoteSubgraphConfig = z
  .strictObject({
    service: httpUrl.optional().describe("The service or serverless handler to ask: what stands before /subgraph/."),
    key: z
      .string()
      .regex(/^[!-~]+$/, "Use ASCII, without spaces.")
      .optional()
      .describe("One of the service's keys."),
    timeout_ms: z
      .int()
      .min(1)
      .max(MAX_TIMEOUT_MS)
      .optional()
      .describe(`How long a request waits for the service. Default: ${DEFAULT_TIMEOUT_MS}.`),
    bundle: httpUrl.optional().describe("Where a static bundle is loaded from."),
    hash: z.string().optional().describe("The bundle's hash, as `troika subgraph bundle` prints it."),
  })
  .refine(
    ({ service, key, timeout_ms, bundle, hash }) =>
      service ? key && !bundle && !hash : bundle && hash && !key && !timeout_ms,
    "Give either `service` and `key` (and perhaps `timeout_ms`), or `bundle` and `hash`.",
  );

export type RemoteSubgraphConfig = z.infer<typeof remoteSubgraphConfig>;

/** A remote subgraph, as it was last fetched. */
export interface Remote {
  config: RemoteSubgraphConfig;
  bundle: Bundle;
}

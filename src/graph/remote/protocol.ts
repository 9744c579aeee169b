import { z } from "zod";
import type { JsonObject } from "../../core/json.js";
import { EDGE_TYPES, filterListing, type GraphListing } from "../edges/listing.js";

export const SUBGRAPH_FORMAT = "troika.subgraph.v1";
export const MAX_TIMEOUT_MS = 60_000;

export const subgraphRequest = z.strictObject({
  subgraph_name: z.string().min(1),
  query_nodes: z.array(z.string()).max(1000).default([]),
  required_edge_types: z.array(z.enum(EDGE_TYPES)).max(100).default([]),
  timeout_ms: z.int().min(1).max(MAX_TIMEOUT_MS).default(1000),
});

export type SubgraphRequest = z.output<typeof subgraphRequest>;

export interface SubgraphResponse extends GraphListing {
  format: typeof SUBGRAPH_FORMAT;
  subgraph_name: string;
  /** The hash of the definition. */
  version: string;
  /** All that an agent needs to use the subgraph. It comes when no node or type of edge is asked for. */
  definition?: JsonObject;
}

/** The answer to a request for everything, from which every other answer can be cut. */
export type Bundle = Required<SubgraphResponse>;

export function answerFrom(bundle: Bundle, { query_nodes, required_edge_types }: SubgraphRequest): SubgraphResponse {
  if (query_nodes.length === 0 && required_edge_types.length === 0) return bundle;
  const { format, subgraph_name, version } = bundle;
  return {
    format,
    subgraph_name,
    version,
    ...filterListing(bundle, { nodes: query_nodes, types: required_edge_types }),
  };
}

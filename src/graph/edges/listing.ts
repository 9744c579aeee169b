import type { JsonObject } from "../../core/json.js";

export const EDGE_TYPES = ["inference", "temporal", "evidence"] as const;
export type EdgeType = (typeof EDGE_TYPES)[number];

/** Its other fields depend on its type. */
export type GraphNode = JsonObject & {
  uuid: string;
  type: "subgraph" | "rule" | "pattern" | "passage" | "conclusion" | "event" | "request";
  name: string;
};

export type GraphEdge = { source_node_id: string; target_node_id: string; type: EdgeType; weight: number };

export interface GraphListing {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export interface EdgeFilter {
  /** UUIDs or names. Only their edges are listed, with the nodes at both ends. Absent or empty: all. */
  nodes?: readonly string[];
  /** Absent or empty: all. */
  types?: readonly string[];
  /** The end of an edge at which one of `nodes` must stand. Default: either. */
  end?: "source" | "target";
}

export function filterListing(all: GraphListing, { nodes: named = [], types = [], end }: EdgeFilter): GraphListing {
  const ofType = all.edges.filter(({ type }) => types.length === 0 || types.includes(type));
  if (named.length === 0) return { nodes: all.nodes, edges: ofType };
  const names = new Set(named);
  const asked = new Set(all.nodes.flatMap(({ uuid, name }) => (names.has(uuid) || names.has(name) ? uuid : [])));
  const edges = ofType.filter(
    (each) =>
      (end !== "target" && asked.has(each.source_node_id)) || (end !== "source" && asked.has(each.target_node_id)),
  );
  const shown = new Set([...asked, ...edges.flatMap((each) => [each.source_node_id, each.target_node_id])]);
  return { nodes: all.nodes.filter(({ uuid }) => shown.has(uuid)), edges };
}

/** A session's request, or an entity's event. */
export interface Occurrence {
  type: "event" | "request";
  /** The run's id, or the event's key. */
  id: string;
  time: number;
}

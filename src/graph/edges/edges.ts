import { distinct } from "../../core/collections.js";
import { derivedUuid } from "../../core/hash.js";
import { own } from "../../core/json.js";
import { iso } from "../../core/time.js";
import { placeOf } from "../citations/citation.js";
import { parseAction } from "../rules/actions.js";
import { Checker, preview, rootOf } from "../rules/checker.js";
import type { SubgraphSpec } from "../spec.js";
import {
  type EdgeFilter,
  type EdgeType,
  filterListing,
  type GraphEdge,
  type GraphListing,
  type GraphNode,
  type Occurrence,
} from "./listing.js";
import { inferenceWeight, temporalWeight } from "./weights.js";

/** What the store has seen. Without it, each coverage is 1 and there are no temporal edges. */
export interface Measured {
  /** By the UUID of a rule or a pattern. */
  coverage?: Record<string, number>;
  /** Each is one session's or one entity's, oldest first. */
  timelines?: Occurrence[][];
}

const edge = (source: GraphNode, target: GraphNode, type: EdgeType, weight: number): GraphEdge => ({
  source_node_id: source.uuid,
  target_node_id: target.uuid,
  type,
  weight,
});

const conclusionNode = (name: string): GraphNode => ({
  uuid: derivedUuid("conclusion", name),
  type: "conclusion",
  name,
});

/** Each rule and pattern, with what it concludes and the names that it reads. */
function inferencesOf({ name: subgraph, rules = [], patterns = [] }: SubgraphSpec, coverage: Measured["coverage"]) {
  const written = [
    ...rules.map((config) => ({ type: "rule" as const, config, text: config.action, reads: [config.condition] })),
    ...patterns.map((config) => ({ type: "pattern" as const, config, text: config.trigger_action, reads: [] })),
  ];
  return written.flatMap(({ type, config, text, reads }) => {
    const action = parseAction(text, new Checker());
    if (!action) return [];
    const uuid = derivedUuid(type, subgraph, config.name);
    const measured = { priority: config.priority ?? 0, coverage: own(coverage, uuid) ?? 1 };
    const sources = "source" in action ? [...reads, action.source] : reads;
    return {
      node: { ...config, ...measured, uuid, type, subgraph } as GraphNode,
      conclusion: conclusionNode("target" in action ? action.target : action.kind),
      reads: distinct(sources.flatMap((source) => preview(source).paths.map(rootOf))),
      weight: inferenceWeight(measured.priority, measured.coverage),
    };
  });
}

function wholeGraph(subgraphs: readonly SubgraphSpec[], { coverage, timelines = [] }: Measured): GraphListing {
  const inferences = subgraphs.flatMap((spec) => inferencesOf(spec, coverage));
  const conclusions = new Map(inferences.map(({ conclusion }) => [conclusion.name, conclusion]));
  const nodes = [...inferences.map(({ node }) => node), ...conclusions.values()];
  const edges: GraphEdge[] = [];
  for (const { node, conclusion, reads, weight } of inferences) {
    const premises = reads.flatMap(
      (name) => conclusions.get(name) ?? conclusions.get(name.replace(/^weighted_/, "")) ?? [],
    );
    for (const premise of distinct(premises)) edges.push(edge(premise, node, "inference", weight));
    edges.push(edge(node, conclusion, "inference", weight));
    const cited = subgraphs.find(({ name }) => name === node.subgraph)?.citations;
    for (const { weight: similarity, ...passage } of own(cited, node.name) ?? []) {
      const target: GraphNode = { ...passage, type: "passage", name: placeOf(passage) };
      nodes.push(target);
      edges.push(edge(node, target, "evidence", similarity));
    }
  }
  for (const timeline of timelines) {
    let before: { node: GraphNode; time: number } | undefined;
    for (const { type, id, time } of timeline) {
      const node = { uuid: derivedUuid(type, id), type, name: id, time: iso(time) };
      nodes.push(node);
      if (before) edges.push(edge(before.node, node, "temporal", temporalWeight(time - before.time)));
      before = { node, time };
    }
  }
  return { nodes: [...new Map(nodes.map((node) => [node.uuid, node])).values()], edges };
}

/** The nodes and edges of some subgraphs, such as an agent's (`plan.subgraphs`). It is pure. */
export const listGraph = (subgraphs: readonly SubgraphSpec[], filter: EdgeFilter = {}, measured: Measured = {}) =>
  filterListing(wholeGraph(subgraphs, measured), filter);

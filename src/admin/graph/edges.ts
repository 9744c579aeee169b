import { z } from "zod";
import { agentIn } from "../../governance/mining/miner.js";
import { listGraph } from "../../graph/edges/edges.js";
import { EDGE_TYPES } from "../../graph/edges/listing.js";
import type { GraphStore, TimelineQuery } from "../../graph/store.js";
import type { Current } from "../../harness/config.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import { listOf, NUMBER, objectOf, oneOfTexts, TEXT } from "../../harness/protocols/http/shapes.js";
import { identifier, page } from "../shapes.js";

const filter = z
  .strictObject({
    node: identifier.optional().describe("A node's UUID or name. Only its edges are listed."),
    end: z.enum(["source", "target"]).optional().describe("The end at which `node` stands. Default: either."),
    type: z.enum(EDGE_TYPES).optional().describe("Only edges of this type."),
    session_id: identifier.optional().describe("Adds this session's requests, and the temporal edges between them."),
    entity: identifier
      .optional()
      .describe("With `id`, adds this entity's events, and the temporal edges between them."),
    id: identifier.optional().describe("The entity's id."),
    limit: page.limit.describe("So many of the latest requests or events."),
  })
  .refine(({ entity, id }) => (entity === undefined) === (id === undefined), "Give both entity and id, or neither");

const NODE = objectOf({ uuid: TEXT, type: TEXT, name: TEXT });
const EDGE = objectOf({
  source_node_id: TEXT,
  target_node_id: TEXT,
  type: oneOfTexts(...EDGE_TYPES),
  weight: NUMBER,
});

export const edgeRoutes = (graphStore: GraphStore, current: Current): Route[] => [
  route({
    method: "GET",
    path: "/v1/admin/agents/{agent}/graph",
    access: ["analyst", "auditor"],
    id: "listGraph",
    summary: "An agent's rules, patterns, passages and conclusions, and the weighted edges between them.",
    query: filter,
    returns: objectOf({ graph_version: TEXT, nodes: listOf(NODE), edges: listOf(EDGE) }),
    async handle({ params, query: { node, end, type, session_id, entity, id, limit } }) {
      const agent = agentIn(current(), params.agent);
      const { subgraphs } = agent.plan;
      const asked: TimelineQuery[] = [];
      if (session_id) asked.push({ agent: agent.name, sessionId: session_id, limit });
      if (entity && id) asked.push({ subgraphs: subgraphs.map(({ name }) => name), entity, id, limit });
      const measured = {
        coverage: await graphStore.coverage(agent.name),
        timelines: await Promise.all(asked.map((each) => graphStore.timeline(each))),
      };
      const listing = listGraph(subgraphs, { nodes: node ? [node] : [], types: type ? [type] : [], end }, measured);
      return { graph_version: agent.graph.version, ...listing };
    },
  }),
];

import type { RiskPattern, Search } from "./store.js";

/** An entity with so many neighbours is a hub. A search does not list them, and turns to its risk patterns. */
export const HUB_NEIGHBOURS = 50;
/** What each link takes off a path's score, beside its own weight. */
export const HOP_FACTOR = 0.9;

/** The graph as one search may see it: of its link types, and as known at its position and time. */
export interface LinkView {
  /** The strongest weight to each neighbour. Undefined for a hub. */
  neighbours(node: number): Promise<Map<number, number> | undefined>;
  /** The strongest weight between two nodes, hubs or not. 0 when no link joins them. */
  weight(a: number, b: number): Promise<number>;
  marked(nodes: number[]): Promise<Set<number>>;
  /** Whether any node at all has the mark. */
  hasMarked(): Promise<boolean>;
  patterns(hubs: number[]): Promise<RiskPattern<number>[]>;
}

interface Path {
  nodes: number[];
  score: number;
}

interface Finding {
  path?: Path;
  pattern?: Path & { name: string };
  isCut: boolean;
}

interface Reached {
  node: number;
  hops: number;
  score: number;
  from?: Reached;
}

function pathTo(last: Reached): Path {
  const nodes: number[] = [];
  for (let visit: Reached | undefined = last; visit; visit = visit.from) nodes.unshift(visit.node);
  return { nodes, score: last.score };
}

/** A pattern may be old, or from another program, so its path counts only if each link and the mark are there. */
async function confirm(view: LinkView, hub: Reached, onward: number[]): Promise<Path | undefined> {
  const path = pathTo(hub);
  let at = hub.node;
  for (const node of onward) {
    const weight = path.nodes.includes(node) ? 0 : await view.weight(at, node);
    if (weight === 0) return undefined;
    path.nodes.push(node);
    path.score *= weight * HOP_FACTOR;
    at = node;
  }
  return (await view.marked([at])).size > 0 ? path : undefined;
}

async function consultPatterns(view: LinkView, hubs: Map<number, Reached>, search: Search, finding: Finding) {
  const met = (await view.patterns([...hubs.keys()])).map((each) => ({
    ...each,
    hub: hubs.get(each.entity) as Reached,
  }));
  met.sort((a, b) => a.evidence.length - b.evidence.length || b.hub.score - a.hub.score);
  for (const { hub, name, score, mark, evidence } of met) {
    if (hub.score * score > (finding.pattern?.score ?? 0)) {
      const nodes = new Set([...pathTo(hub).nodes, ...(mark === undefined ? evidence : [])]);
      finding.pattern = { name, nodes: [...nodes], score: hub.score * score };
    }
    const mostHops = finding.path ? finding.path.nodes.length - 2 : search.maxHops;
    if (mark !== search.mark || hub.hops + evidence.length > mostHops) continue;
    finding.path = (await confirm(view, hub, evidence)) ?? finding.path;
  }
}

/**
 * Breadth first, to the nearest marked node, and among paths of that length by the one with the best score. Its bounds
 * are counts and never time, so the same graph gives the same answer on any machine, with a warm cache or a cold one.
 */
export async function searchFrom(start: number, search: Search, view: LinkView): Promise<Finding> {
  const finding: Finding = { isCut: false };
  let layer: Reached[] = [{ node: start, hops: 0, score: 1 }];
  const seen = new Map(layer.map((visit) => [visit.node, visit]));
  for (let hops = 0; layer.length > 0; hops++) {
    const marked = await view.marked(layer.map(({ node }) => node));
    const [best] = layer.filter(({ node }) => marked.has(node)).sort((a, b) => b.score - a.score);
    if (best) return { ...finding, path: pathTo(best) };
    // With a path through a hub in hand, only a shorter one is worth another layer.
    if (hops >= (finding.path ? finding.path.nodes.length - 2 : search.maxHops)) break;

    const next: Reached[] = [];
    const hubs = new Map<number, Reached>();
    for (const from of layer) {
      if (seen.size > search.maxEntities) {
        finding.isCut = true;
        break;
      }
      const neighbours = await view.neighbours(from.node);
      if (!neighbours) hubs.set(from.node, from);
      for (const [node, weight] of neighbours ?? []) {
        const visit = { node, hops: hops + 1, score: from.score * weight * HOP_FACTOR, from };
        const known = seen.get(node);
        if (!known) {
          seen.set(node, visit);
          next.push(visit);
        } else if (known.hops === visit.hops && known.score < visit.score) Object.assign(known, visit);
      }
    }
    if (hubs.size > 0) {
      finding.isCut = true;
      await consultPatterns(view, hubs, search, finding);
    }
    layer = next;
  }
  // Where nothing has the mark, nothing can have been missed.
  if (finding.isCut && !finding.path) finding.isCut = await view.hasMarked();
  return finding;
}

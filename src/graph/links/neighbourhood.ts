import { type Link, type LinkEnd, type LinkStore, nameOfEnd, type Stored } from "./store.js";

/** About as many as a picture can show. */
export const MAX_ENTITIES = 200;
const LINKS_AN_ENTITY = 100;

interface Asked {
  id: string;
  type?: string;
  hops: number;
  /** Entities, as `type:id`, whose neighbours are wanted however far out they lie. */
  expand: string[];
}

/** Breadth first, so that what is left out is what lies furthest. The entities that have the id come first. */
export async function neighbourhoodOf(store: LinkStore, { id, type, hops, expand }: Asked) {
  const wanted = new Set(expand);
  const reached = new Map<string, { entity: LinkEnd; distance: number }>();
  for (const entity of await store.find({ id, type })) reached.set(nameOfEnd(entity), { entity, distance: 0 });
  const links = new Map<string, Stored<Link>>();
  let isCutShort = false;
  for (const [name, { entity, distance }] of reached) {
    if (distance >= hops && !wanted.has(name)) continue;
    const { items, next } = await store.links({ entity, limit: LINKS_AN_ENTITY });
    isCutShort ||= next !== undefined;
    for (const link of items) {
      const [source, target] = [nameOfEnd(link.source), nameOfEnd(link.target)];
      const [otherName, other] = source === name ? [target, link.target] : [source, link.source];
      if (!reached.has(otherName) && reached.size < MAX_ENTITIES)
        reached.set(otherName, { entity: other, distance: distance + 1 });
      if (reached.has(otherName)) links.set(JSON.stringify([source, target, link.type]), link);
      else isCutShort = true;
    }
  }
  const views = await Promise.all(
    [...reached.values()].map(
      async ({ entity }) => (await store.find(entity))[0] ?? { ...entity, marks: [], patterns: [] },
    ),
  );
  return { entities: views, links: [...links.values()], isCutShort };
}

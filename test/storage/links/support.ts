import type { JsonObject } from "../../../src/core/json.js";
import type { Link, LinkEnd, Search } from "../../../src/graph/links/store.js";
import type { GraphNeeds, GraphQuery } from "../../../src/graph/store.js";
import { graphStoreOn, linkStoreOn } from "../../../src/runtime/ports.js";
import type { Database } from "../../../src/storage/sql/database.js";
import { databases } from "../adapters.js";

export const SEARCH: Search = {
  mark: "fraud",
  linkTypes: ["uses"],
  followsImported: true,
  maxHops: 10,
  maxEntities: 1000,
};

/** "user:U1", or "U1" for a user. */
export function end(name: string): LinkEnd {
  const [id = "", type = "user"] = name.split(":").reverse();
  return { type, id };
}

export const link = (source: string, target: string, rest: Partial<Link> = {}): Link => ({
  source: end(source),
  target: end(target),
  type: "knows",
  weight: 1,
  ...rest,
});

const sources = { user: "input.user", device: "input.device", ip: "input.ip" };

export const needs = (links: Record<string, [source: string, target: string, weight?: string]>): GraphNeeds => {
  const made = Object.entries(links).map(([type, [source, target, weight = "1"]]) => [
    type,
    { source, target, weight },
  ]);
  return { entities: { fraud: sources }, lists: {}, links: { fraud: { sources, links: Object.fromEntries(made) } } };
};

export const USES = needs({ uses: ["user", "device"] });

/** An order, which asks whether its user is near a user with fraud. */
export function order(key: string, time: number, input: JsonObject & { user: string }): GraphQuery {
  const asked = { ...SEARCH, target: "user", start: end(input.user), time, subgraph: "fraud", key: "user.ring" };
  const event = { subgraph: "fraud", key, time, entities: {}, input };
  return { events: [{ event, features: [] }], lookups: [], traversals: [asked] };
}

export function portsOf(database: Database) {
  const [graph, links] = [graphStoreOn(database), linkStoreOn(database)];
  return {
    database,
    graph,
    links,
    add: (...added: Link[]) => links.importLinks({ links: added, remove: false, by: "test" }),
    mark: (name: string, remove = false) =>
      links.importMarks({ marks: [{ entity: end(name), mark: "fraud" }], remove, by: "test" }),
    from: (name: string, search: Partial<Search> = {}, asOf?: number) =>
      links.traverse({ ...SEARCH, ...search, start: end(name), time: Date.now() }, asOf),
    position: async () => (await graph.record({ events: [], lookups: [] })).asOf,
    record: async (...args: Parameters<typeof order>) => (await graph.record(order(...args))).traversals?.[0],
  };
}

/** `connect` gives another connection to the same store, as a second process would have. */
export const adapters = databases.map(({ name, create, steps }) => ({
  name,
  steps,
  async openLinks() {
    const open = await create();
    const connect = async () => portsOf(await open());
    return { ...(await connect()), connect };
  },
}));

export const crowd = (device: string, size: number) =>
  Array.from({ length: size }, (_, n) => link(`${device}-${n}`, `device:${device}`));

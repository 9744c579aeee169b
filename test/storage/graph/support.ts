import type { JsonObject } from "../../../src/core/json.js";
import { eraseEvents } from "../../../src/graph/events/erase.js";
import type { FeatureQuery, GraphQuery, GraphStore } from "../../../src/graph/store.js";
import { graphStoreOn } from "../../../src/runtime/ports.js";
import type { Database } from "../../../src/storage/sql/database.js";
import { databases } from "../adapters.js";

interface Opened {
  store: GraphStore;
  database: Database;
  /** Another connection to the same store, as a second process would have. */
  connectAgain(): Promise<GraphStore>;
}

export const adapters = databases.map(({ name, create, steps }) => ({
  name,
  steps,
  async open(): Promise<Opened> {
    const connect = await create();
    const database = await connect();
    return { database, store: graphStoreOn(database), connectAgain: async () => graphStoreOn(await connect()) };
  },
}));

export const erase = (database: Database, keys: string[]) =>
  database.transact("exclusive", (rows) => eraseEvents(rows, keys));

export const feature = (kind: FeatureQuery["kind"], rest: Partial<FeatureQuery> = {}): FeatureQuery => ({
  entity: "device",
  kind,
  windowMs: 1000,
  excludeCurrent: false,
  ...rest,
});

export const COUNT = feature("count");
export const SUM = feature("sum", { of: "input.amount" });
export const USERS = feature("distinct", { ofEntity: "user" });
export const FRAUDS = feature("count", { label: "fraud" });

/** An order from the device D1, unless the input names another. */
export function order(key: string, time: number, features: FeatureQuery[], fields: JsonObject = {}): GraphQuery {
  const input: JsonObject = { device: "D1", ...fields };
  const types = ["device", "user"].filter((type) => typeof input[type] === "string");
  const entities = Object.fromEntries(types.map((type) => [type, String(input[type])]));
  return { events: [{ event: { subgraph: "fraud", key, time, entities, input }, features }], lookups: [] };
}

export const record = async (store: GraphStore, ...args: Parameters<typeof order>) =>
  (await store.record(order(...args))).features[0];

export const times = <T>(length: number, make: (n: number) => T): T[] => Array.from({ length }, (_, n) => make(n));

// Building, erasing and reading the past at a hot entity: the values stay exact, and the work stays in proportion.
import { describe, expect, it } from "vitest";
import { readPast } from "../../../src/graph/events/past.js";
import type { FeatureQuery, GraphStore } from "../../../src/graph/store.js";
import { graphStoreOn } from "../../../src/runtime/ports.js";
import type { Database } from "../../../src/storage/sql/database.js";
import { adapters, erase, feature, order, times } from "./support.js";

const FEATURES = [
  feature("count", { windowMs: 1e9 }),
  feature("sum", { of: "input.amount", windowMs: 1500 }),
  feature("max", { of: "input.amount", windowMs: 900 }),
  feature("distinct", { ofEntity: "user", windowMs: 400 }),
];

interface Order {
  key: string;
  time: number;
  user: string;
  amount: number;
}

const SHAPES = {
  "in order": (n: number) => n - (n % 3),
  "in no order": (n: number) => (n * 1547) % 2503,
};

const ordersOf = (count: number, timeOf: (n: number) => number): Order[] =>
  times(count, (n) => ({ key: `k${n}`, time: timeOf(n), user: `U${(n * n) % 211}`, amount: (n * 7919) % 1009 }));

const queryOf = ({ key, time, ...fields }: Order, features = FEATURES) => order(key, time, features, fields);

/** What the last of these orders must read. */
function recount(known: Order[]): number[] {
  const now = known.at(-1)?.time ?? 0;
  const within = (ms: number) => known.filter(({ time }) => time <= now && time > now - ms);
  return [
    within(1e9).length,
    within(1500).reduce((sum, { amount }) => sum + amount, 0),
    Math.max(...within(900).map(({ amount }) => amount)),
    new Set(within(400).map(({ user }) => user)).size,
  ];
}

const recordAll = (store: GraphStore, orders: Order[], features?: FeatureQuery[]) =>
  Promise.all(orders.map((each) => store.record(queryOf(each, features))));

type Call = { name: string; args: unknown; result?: unknown };

/** Notes each transaction's calls. `beforeEach` may hold one back before it begins. */
function watched(database: Database, beforeEach?: (earlier: Call[][]) => Promise<unknown> | undefined) {
  const transactions: Call[][] = [];
  const transact: Database["transact"] = async (mode, work) => {
    await beforeEach?.(transactions);
    const calls: Call[] = [];
    transactions.push(calls);
    return database.transact(mode, (rows) => {
      const noted = (name: "readPlan") => (args: string) => {
        const call: Call = { name, args };
        calls.push(call);
        const result = rows[name](args);
        result.then((value) => Object.assign(call, { result: value })).catch(() => {});
        return result;
      };
      return work(new Proxy(rows, { get: (_, name: "readPlan") => noted(name) }));
    });
  };
  const named = (name: string) => transactions.flat().filter((call) => call.name === name);
  return { database: { ...database, transact }, transactions, named };
}

const trackRowsIn = (calls: Call[]) =>
  calls.filter(({ name }) => name === "readTrackEvents").flatMap(({ result }) => (result as unknown[][]).flat()).length;

const hasCalled = (transactions: Call[][], name: string) => transactions.flat().some((call) => call.name === name);

describe.each(adapters)("$name", ({ open }) => {
  describe.each(Object.entries(SHAPES))("with a hot entity's events %s", (_shape, timeOf) => {
    it("builds its series in short steps, and counts what two replicas record and erase meanwhile", async () => {
      const { database, store, connectAgain } = await open();
      const other = await connectAgain();
      const orders = ordersOf(1700, timeOf);
      const [stored, later] = [orders.slice(0, 1500), orders.slice(1500)];
      await recordAll(store, stored, []);

      const known = [...stored];
      const { database: slowed, transactions } = watched(database, async () => {
        if (transactions.length === 0) return;
        // Between any two steps, one order comes and another goes.
        const [fresh, [gone]] = [later.pop() as Order, known.splice((transactions.length * 389) % 1400, 1)];
        known.push(fresh);
        await other.record(queryOf(fresh, []));
        await erase(database, [gone?.key ?? ""]);
      });
      const first = later.shift() as Order;
      known.push(first);
      const answer = await graphStoreOn(slowed).record(queryOf(first));

      expect(answer).toEqual({ asOf: 1501, features: [recount(known.slice(0, known.indexOf(first) + 1))], hits: [] });
      expect(Math.max(...transactions.slice(1).map(trackRowsIn))).toBe(200);
      for (const fresh of later.slice(0, 20)) {
        known.push(fresh);
        expect((await other.record(queryOf(fresh))).features).toEqual([recount(known)]);
      }
    });

    it("takes erased events out of its series, and reads the past as if they had never come", async () => {
      const opened = await open();
      const { database, named } = watched(opened.database);
      const store = graphStoreOn(database);
      const orders = ordersOf(2500, timeOf);
      const answers = await recordAll(store, orders);
      const positions = new Map(orders.map((each, at) => [each, answers[at]?.asOf ?? 0]));
      async function expectPastOf(known: Order[]) {
        const asked = [...known.entries()].filter(([at]) => at % 7 === 0);
        const queries = asked.map(([, each]) => ({ query: queryOf(each), asOf: positions.get(each) ?? 0 }));
        const found = await readPast(database.transact, queries);
        expect(found.map(({ features }) => features[0])).toEqual(asked.map(([at]) => recount(known.slice(0, at + 1))));
      }
      await expectPastOf(orders);
      const built = named("createSeries").length;

      // A stretch of time empties whole buckets.
      const isErased = ({ time, amount }: Order) => (time > 100 && time < 1300) || amount % 5 === 0;
      const keys = orders.filter(isErased).map(({ key }) => key);
      while (keys.length > 0) await erase(database, keys.splice(0, 300));
      const left = orders.filter((each) => !isErased(each));
      await expectPastOf(left);
      for (const fresh of ordersOf(40, (n) => n * 61).map((each) => ({ ...each, key: `new-${each.key}` }))) {
        left.push(fresh);
        expect((await store.record(queryOf(fresh))).features).toEqual([recount(left)]);
      }
      expect(named("createSeries")).toHaveLength(built);
    });
  });

  it("reads a series once for a whole backtest when events came in no order", async () => {
    const opened = await open();
    const orders = ordersOf(2000, SHAPES["in no order"]);
    const count = FEATURES.slice(0, 1);
    const answers = await recordAll(opened.store, orders, count);
    const { database, named } = watched(opened.database);
    const queries = orders.map((each, at) => ({ query: queryOf(each, count), asOf: answers[at]?.asOf ?? 0 }));
    for (let from = 0; from < queries.length; from += 200) {
      expect(await readPast(database.transact, queries.slice(from, from + 200))).toEqual(
        answers.slice(from, from + 200),
      );
    }
    expect(named("totalSeries").map(({ args }) => (args as { mayScan: boolean }).mayScan)).toEqual([false]);
    expect(named("readPoints")).toHaveLength(3);
  });

  it("answers other requests while one waits for its series, and keeps their order", async () => {
    const opened = await open();
    await recordAll(opened.store, ordersOf(600, SHAPES["in order"]), []);
    const count = FEATURES.slice(0, 1);
    let meanwhile: Promise<unknown> | undefined;
    const { database } = watched(opened.database, (earlier) => {
      if (meanwhile || !hasCalled(earlier, "noteBuilt")) return undefined;
      meanwhile = Promise.resolve().then(() => store.record(order("other", 700, count, { device: "D2" })));
      return meanwhile;
    });
    const store: GraphStore = graphStoreOn(database);
    expect(await store.record(order("waits", 700, count))).toMatchObject({ asOf: 601, features: [[601]] });
    expect(await meanwhile).toMatchObject({ asOf: 602, features: [[1]] });
  });

  it("scans the window of a request whose series an erasure retires while it is being built", async () => {
    const opened = await open();
    const users = [feature("distinct", { ofEntity: "user", windowMs: 1e6 })];
    const orders = ordersOf(1600, (n) => n).map((each, n) => ({ ...each, user: n === 5 ? "rare" : "frequent" }));
    await recordAll(opened.store, orders, []);
    let erased: Promise<number> | undefined;
    const { database } = watched(opened.database, (earlier) => {
      if (earlier.filter((calls) => hasCalled([calls], "takeBacklog")).length < 5) return undefined;
      erased ??= erase(opened.database, ["k4", "k5"]);
      return erased;
    });
    const ask = async (key: string) =>
      (await graphStoreOn(database).record(order(key, 2000, users, { user: "new" }))).features;
    expect(await ask("first")).toEqual([[2]]);
    expect(await erased).toBe(2);
    let drops = 0;
    while (await database.write("dropUnusedSeries", 1)) drops++;
    expect(drops).toBe(2);
    expect(await ask("second")).toEqual([[2]]);
  });
});

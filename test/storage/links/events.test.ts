import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { openSqlite } from "../../../src/storage/sqlite/sqlite.js";
import { tempFolder } from "../../support/temp.js";
import { forTest } from "../adapters.js";
import { erase } from "../graph/support.js";
import { adapters, crowd, end, link, needs, order, portsOf, SEARCH, USES } from "./support.js";

const fraud = (key: string, time = 0) => [{ key, label: "fraud", time }];

async function eraseUser({ graph, database, record, links, add, mark, from }: ReturnType<typeof portsOf>) {
  await graph.prepare(needs({ uses: ["user", "device"], at: ["device", "ip"] }));
  await record("1", 1, { user: "GONE-USER", device: "D", ip: "I" });
  await record("2", 2, { user: "GONE-USER", device: "GONE-DEVICE" });
  await record("3", 3, { user: "A", device: "D", ip: "I" });
  await graph.label(fraud("1"));
  await add(...crowd("D", 6), link("GONE-USER", "A"), link("A", "GONE-USER"));
  await add(link("GONE-USER", "A", { weight: 0.5 }));
  await mark("GONE-USER");
  await links.precompute([{ ...SEARCH, target: "user" }]);
  expect(await from("A")).toMatchObject({ found: true });
  expect(JSON.stringify(await links.patterns())).toContain("GONE-USER");

  await erase(database, ["1", "2"]);
  await database.write("eraseRest", { entity: "user", id: "GONE-USER", by: "test", detail: {} });
  await database.scrub();
}

describe.each(adapters)("links on $name", ({ openLinks }) => {
  it("links each request's entities, and sees a label only once it has arrived and its time has come", async () => {
    const { graph, record } = await openLinks();
    await graph.prepare(USES);
    await record("bad", 10, { user: "X", device: "D1" });
    const early = await graph.record(order("early", 500, { user: "A", device: "D1" }));
    await graph.label(fraud("bad", 100));

    expect(await record("too soon", 99, { user: "B", device: "D1" })).toMatchObject({ found: false });
    expect(await record("later", 600, { user: "A", device: "D2" })).toMatchObject({
      evidence_nodes: ["user:A", "device:D1", "user:X"],
    });
    expect(early.traversals).toMatchObject([{ found: false }]);
    expect(await graph.record(order("early", 500, { user: "A", device: "D1" }))).toEqual(early);
    expect(await graph.readAsOf(order("early", 500, { user: "A", device: "D1" }), early.asOf)).toEqual(early);
  });

  it("does not see a link that is dated after the asking event, until an earlier event shows it", async () => {
    const { graph, record } = await openLinks();
    await graph.prepare(USES);
    await graph.label(fraud("bad"));
    await record("bad", 100, { user: "X", device: "D" });
    expect(await record("1", 50, { user: "A", device: "D" })).toMatchObject({ found: false });

    await record("late to arrive", 40, { user: "X", device: "D" });

    expect(await record("2", 50, { user: "A", device: "D" })).toMatchObject({ found: true });
  });

  it("gives a link that is declared later its history, with the arrivals of its events", async () => {
    const { graph, record, from } = await openLinks();
    await graph.prepare({ entities: USES.entities, lists: {} });
    await Promise.all(
      Array.from({ length: 600 }, (_, n) => record(`${n}`, 1, { user: `U${n}`, device: `D${n >> 1}` })),
    );
    await graph.label(fraud("599"));

    await graph.prepare(USES);

    expect(await from("U598", { target: "user" })).toMatchObject({ found: true, hops: 2 });
    expect(await from("U598", {}, 600)).toMatchObject({ found: false });
    await graph.prepare(needs({ uses: ["user", "device", "0.5"] }));
    expect(await from("U598", { target: "user" })).toMatchObject({ path_score: 0.2025 });
  });

  it("keeps both of an account's devices, and lists each link once, at its strongest, from either end", async () => {
    const { graph, record, links } = await openLinks();
    await graph.prepare(needs({ uses: ["user", "device", "input.w"] }));
    const orders = [
      ["A", 0.2],
      ["B", 7],
      ["A", 0.6],
      ["A", 0.4],
      ["C", 0],
      ["D", null],
    ] as const;
    for (const [at, [device, w]] of orders.entries()) await record(`${at}`, at, { user: "U", device, w });

    const first = await links.links({ entity: end("U"), limit: 1 });
    const second = await links.links({ entity: end("U"), limit: 5, after: first.next });

    expect(first.items).toMatchObject([{ target: end("device:B"), weight: 1, subgraph: "fraud" }]);
    expect(second).toEqual({
      items: [{ ...link("U", "device:A", { type: "uses", weight: 0.6, time: 2 }), subgraph: "fraud" }],
    });
    expect(await links.links({ entity: end("device:A"), end: "target", limit: 5 })).toEqual(second);
    expect((await links.links({ entity: end("device:A"), end: "source", limit: 5 })).items).toEqual([]);
    await expect(links.links({ limit: 5, after: "nonsense" })).rejects.toMatchObject({ code: "BAD_REQUEST_SCHEMA" });
  });

  it("sees what another process has imported since its last search", async () => {
    const { graph, record, mark, connect } = await openLinks();
    await graph.prepare(USES);
    await mark("X");
    expect(await record("1", 1, { user: "A", device: "D" })).toMatchObject({ found: false });
    const other = await connect();

    await other.add(link("X", "device:D"));

    expect(await record("2", 2, { user: "A" })).toMatchObject({ found: true, hops: 2 });
  });

  it("keeps a link of an erased user that someone else's event shows too", async () => {
    const store = await openLinks();
    const { from, links } = store;

    await eraseUser(store);

    expect(await from("A")).toMatchObject({ found: false });
    expect(await links.patterns()).toEqual([]);
    expect((await links.links({ entity: end("ip:I"), limit: 5 })).items).toMatchObject([{ type: "at", time: 3 }]);
    const { copy } = await store.database.read("readLinkCopy", { from: 0, subgraphs: [] });
    expect([copy.ended_links, copy.entity_marks, copy.risk_patterns]).toEqual([[], [], []]);
    expect([copy.nodes?.length, copy.links?.length]).toEqual([9, 16]);
  });
});

it("leaves nothing of an erased user in SQLite's file", async () => {
  const file = join(tempFolder(), "store.db");
  await eraseUser(portsOf(await forTest(openSqlite(file))));
  expect(readFileSync(file, "latin1")).not.toContain("GONE");
  const db = new Sqlite(file, { readonly: true });
  onTestFinished(() => void db.close());
  expect(db.prepare("SELECT COUNT(*) FROM node_index").pluck().get()).toBe(9);
});

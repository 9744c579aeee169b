import { describe, expect, it } from "vitest";
import { troika } from "../support/cli.js";
import { eventually, testRuntime } from "../support/runtime.js";
import { KEY, projectWith, serving, wayTo } from "./support.js";

const ids = ({ entities }: { entities: { id: string }[] }) => entities.map(({ id }) => id);
const articles = ({ passages }: { passages: { article: string }[] }) => passages.map(({ article }) => article);

describe("text search with no index", () => {
  it("finds ids by any part, whatever the case or width, the closest first", async () => {
    const { order, search } = await serving(projectWith());
    await order("U0012345", "张伟的iPhone");
    await order("12345", "10.0.0.7");

    expect(ids(await search("１２３４５"))).toEqual(["12345", "U0012345"]);
    expect(ids(await search("12345", { limit: "1" }))).toEqual(["12345"]);
    expect(ids(await search("IPHONE 伟"))).toEqual(["张伟的iPhone"]);
    expect(ids(await search("0", { type: "device" }))).toEqual(["10.0.0.7"]);
    expect(ids(await search("U%5"))).toEqual([]);
  });

  it("finds passages by half of the words, in Chinese and English", async () => {
    const { search, json } = await serving(projectWith());

    expect(articles(await search("七日退货"))).toEqual(["第二十五条"]);
    expect(articles(await search("商品 欺诈"))).toEqual(["第五十五条", "第二十五条"]);
    expect(articles(await search("refund, days?"))).toEqual(["Article 9"]);
    expect(articles(await search("refund of a gift card"))).toEqual([]);
    expect(await search("退货", { only: "entities" })).toMatchObject({ passages: [], served_by: "store" });
    expect(await json("search/status")).toEqual({ state: "none" });
  });

  it("refuses a blank or long text, and a caller who is no operator", async () => {
    const { search, get } = await serving(projectWith());

    for (const text of [" ", "x".repeat(201)]) expect(await search(text)).toMatchObject({ code: "BAD_REQUEST_SCHEMA" });
    expect((await get("search?text=U", `${KEY}-shop`)).ok).toBe(false);
  });
});

describe("a search server that is down", () => {
  it.each(["cut", "stalled"] as const)(
    "leaves look-ups to the store, and stops no shutdown, when %s",
    async (state) => {
      const way = await wayTo();
      way.set(state);
      const { order, search, json, close } = await serving(projectWith({ url: way.url, timeout_ms: 50 }));

      expect((await order("U1", "D1")).output).toMatchObject({ decision: "approve" });
      expect(await search("u1")).toMatchObject({ entities: [{ type: "user", id: "U1" }], served_by: "store" });
      expect(ids(await json("entities?id=D1"))).toEqual(["D1"]);
      expect(await json("search/status")).toMatchObject({ state: "down", reason: expect.stringContaining(way.url) });
      await close();
    },
  );

  it("is told of by the commands, and keeps an erasure owed until the store forgets it", async () => {
    const dir = projectWith({ url: (await wayTo()).url, username: "troika", password: "hunter2" });
    const { order, logs, close } = await serving(dir);
    await order("U1", "D1");
    await order("U2", "D1");
    await eventually(() => expect(JSON.stringify(logs)).toContain("Look-ups go to the store"));
    await close();

    const erased = await troika(["audit", "erase", dir, "--user", "U1", "--json"]);
    expect(erased).toMatchObject({ code: 1, stderr: expect.stringContaining("may still hold erased ids") });
    expect(JSON.parse(erased.stdout)).toMatchObject({ sessions: 1, search_index: { erased: false } });
    expect(JSON.stringify([logs, erased])).not.toContain("hunter2");
    expect(await troika(["search", "query", dir, "u", "--only", "entities"])).toMatchObject({
      code: 0,
      stdout: "user:U2\n",
      stderr: expect.stringContaining("The store answers."),
    });
    expect(await troika(["search", "drop", dir, "--forget"])).toMatchObject({ code: 0 });
    expect(await troika(["audit", "erase", dir, "--user", "U2"])).toMatchObject({ code: 0 });
  });
});

it.each([
  [{ url: "http://troika:hunter2@127.0.0.1:1" }, "with no user, password or query"],
  [{ url: "", password: "hunter2" }, "needs a `username`"],
  [{ url: "", index_prefix: "*" }, "small letters"],
])("refuses the setting %j", async (search, advice) => {
  const refusal = await testRuntime(projectWith(search)).catch((error) => error.message);

  expect(refusal).toContain(advice);
  expect(refusal).not.toContain("hunter2");
});

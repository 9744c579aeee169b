import { describe, expect, it } from "vitest";
import { type Json, type JsonObject, own } from "../../src/core/json.js";
import { order, REFRESH, SHOP_RULES, SHOP_TOOLS, shopSession } from "./shop.js";
import { graphOf, Session } from "./support.js";

const NOT_GROUNDED = { kind: "deny", code: "NOT_GROUNDED" };
const withOrders = (session = shopSession()) =>
  session
    .observe("get_order", {}, order("O1", "ann", "pending"))
    .observe("get_order", {}, order("O2", "bob", "pending"));

describe("a grounded argument", () => {
  it("may be this user's entity", () => {
    expect(withOrders().check("cancel", { order_id: "O1" })).toMatchObject({
      kind: "allow",
      grounded: [{ entity: "order", id: "O1", owner: "ann" }],
      evidence: [
        { type: "grounding", name: "order_id", id: "O1", sources: ["tool:get_order"], confidence: 0.95 },
        { type: "guards", passed: ["pending_only"] },
      ],
    });
  });

  it.each([
    ["an invented id", "O9"],
    ["an id of the wrong type", "item-of-O1"],
    ["a stranger's order", "O2"],
    ["empty", ""],
    ["no id at all", { id: "O1" }],
  ])("may not be %s", (_, id) => {
    expect(withOrders().check("cancel", { order_id: id })).toMatchObject(NOT_GROUNDED);
  });

  it("is refused in the same words for a stranger's order and an invented one", () => {
    for (const session of [withOrders(), withOrders(shopSession(SHOP_RULES, null))]) {
      expect(session.outcome("cancel", { order_id: "O2" })).toBe(session.outcome("cancel", { order_id: "O9" }));
    }
  });

  it("may not rest on a model's word", () => {
    const session = shopSession().observe("classify", {}, order("O1", "ann", "pending"));
    expect(session.check("cancel", { order_id: "O1" })).toMatchObject(NOT_GROUNDED);
  });

  it("may not have an owner until the user is identified", () => {
    const session = withOrders(shopSession(SHOP_RULES, null));
    expect(session.check("cancel", { order_id: "O1" })).toMatchObject(NOT_GROUNDED);
    expect(session.observe("find_user", {}, "ann").outcome("cancel", { order_id: "O1" })).toBe("allow");
  });

  it("may not be an entity whose declared owner did not come", () => {
    for (const userId of ["ann", null]) {
      const session = shopSession(SHOP_RULES, userId).observe("get_order", {}, order("O1", null, "pending"));
      expect(session.check("cancel", { order_id: "O1" })).toMatchObject(NOT_GROUNDED);
    }
  });

  it("stays a stranger's when another tool names no owner", () => {
    const session = withOrders().observe("track", { order_id: "O2" }, { status: "pending" });
    expect(session.check("cancel", { order_id: "O2" })).toMatchObject(NOT_GROUNDED);
  });

  it("is the same id as a number and as text", () => {
    const session = shopSession(SHOP_RULES, "7").observe("get_order", {}, order(15, "7", "pending", { user_id: 7 }));
    expect([15, "15"].map((id) => session.outcome("cancel", { order_id: id }))).toEqual(["allow", "allow"]);
  });

  it("may be the verified user, or an entity that the input names", () => {
    expect(shopSession().outcome("get_user", { user_id: "ann" })).toBe("allow");
    expect(shopSession().check("get_user", { user_id: "bob" })).toMatchObject(NOT_GROUNDED);
    const graph = graphOf("entities: { order: input.order_id }", { tools: SHOP_TOOLS });
    expect(new Session(graph, undefined, { order_id: "O5" }).outcome("cancel", { order_id: "O5" })).toBe("allow");
  });

  it.each<[string, JsonObject]>([
    ["lines[1].id", { lines: [{ id: "O1" }, { id: "O9" }] }],
    ["tree.next.next.id", { tree: { id: "O1", next: { next: { id: "O9" } } } }],
    ["by_name.x", { by_name: { x: "O9" } }],
    ["named.order_id", { named: { order_id: "O9", note: "free" } }],
    ["named.other_id", { named: { other_id: "O9", unlisted: "free" } }],
    ["pair[1]", { pair: ["free", "O9"] }],
    ["either[0]", { either: ["O9"] }],
  ])("is found at %s", (path, args) => {
    const tools = `${SHOP_TOOLS}
- name: deep
  schema:
    definitions:
      node: { properties: { id: { grounded: order }, next: { $ref: "#/definitions/node" } } }
    properties:
      lines: { items: { properties: { id: { grounded: order } } } }
      tree: { $ref: "#/definitions/node" }
      by_name: { additionalProperties: { grounded: order } }
      named: { properties: { order_id: {}, note: {} }, patternProperties: { _id$: { grounded: order } } }
      pair: { items: [{ type: string }, { grounded: order }] }
      either: { anyOf: [{ type: "null" }, { type: array, items: { grounded: order } }] }`;
    const session = withOrders(new Session(graphOf("{}", { tools }), "ann"));
    expect(session.outcome("deep", args)).toContain(`The argument ${path} is not`);
    expect(session.outcome("deep", { either: null, ...JSON.parse(JSON.stringify(args).replace("O9", "O1")) })).toBe(
      "allow",
    );
  });
});

describe("registration", () => {
  it("admits the tools that any subgraph lists, and no others", () => {
    const session = new Session(
      graphOf({ a: "tools: [track]", b: "tools: [find_user]", c: "{}" }, { tools: SHOP_TOOLS }),
    );
    expect(["track", "find_user"].map((tool) => session.outcome(tool, {}))).toEqual(["allow", "allow"]);
    expect(session.check("get_products", {})).toMatchObject({ code: "NOT_REGISTERED" });
  });

  it.each(["wipe", "no_such_tool"])("never admits %s, which the agent does not offer", (tool) => {
    expect(shopSession().check(tool, {})).toMatchObject({ code: "NOT_REGISTERED" });
  });
});

describe("a refresh", () => {
  function refreshing(orders: Record<string, Json>, session = shopSession(SHOP_RULES + REFRESH)) {
    session.service = ({ args }) => own(orders, String(args.order_id));
    return session;
  }

  it("lets a guard judge on fresh facts", () => {
    const session = withOrders(refreshing({ O1: order("O1", "ann", "shipped") }));
    expect(session.outcome("cancel", { order_id: "O1" })).toBe("Only a pending order can be cancelled.");
    expect(session.fetches).toEqual([{ tool: "get_order", args: { order_id: "O1" } }]);
  });

  it("makes known an id that the customer typed", () => {
    expect(refreshing({ O1: order("O1", "ann", "pending") }).outcome("cancel", { order_id: "O1" })).toBe("allow");
  });

  it.each<Record<string, Json>>([{}, { O1: { error: "not found" } }])(
    "denies when it fails or brings nothing",
    (orders) => {
      const session = withOrders(refreshing(orders));
      expect(session.check("cancel", { order_id: "O1" }).kind).toBe("deny");
      expect(refreshing({ O1: order("O1", "ann", "pending") }, session).outcome("cancel", { order_id: "O1" })).toBe(
        "allow",
      );
    },
  );

  it("does not show which ids exist", () => {
    const reasons = ["O2", "O9"].map((id) =>
      refreshing({ O2: order("O2", "bob", "delivered") }).outcome("exchange", {
        order_id: id,
        item_ids: [`item-of-${id}`],
      }),
    );
    expect(reasons[0]).toContain("order_id is not a known order");
    expect(reasons[1]).toBe(reasons[0]);
  });

  it("is skipped for a call of that very tool, once the entity is known to be the user's", () => {
    const session = refreshing({ O1: order("O1", "ann", "pending"), O2: order("O2", "bob", "pending") });
    expect([1, 2].map(() => session.outcome("get_order", { order_id: "O1" }))).toEqual(["allow", "allow"]);
    expect(session.fetches).toHaveLength(1);
    session.observe("track", { order_id: "O2" }, { status: "pending" });
    expect(session.check("get_order", { order_id: "O2" })).toMatchObject(NOT_GROUNDED);
  });

  it.each(["facts.item[id]", 'facts["item"][id]', "cel.bind(all, facts, all.item[id])"])(
    "reaches what a grounded entity links to, when a guard reads %s",
    (item) => {
      const session = withOrders(
        shopSession(`
refresh: { item: { tool: get_products, args: { of: "facts.item[id].product_id" } } }
rules:
  - name: in_stock
    guard: cancel
    condition: order.links.item.exists(id, ${item}.available)
    action: deny "It is on its way."`),
      );
      expect(session.check("cancel", { order_id: "O2" })).toMatchObject(NOT_GROUNDED);
      expect(session.fetches).toEqual([]);
      expect(session.outcome("cancel", { order_id: "O1" })).toContain("item could not be fetched");
      session.service = () => ({
        products: [{ product_id: "shirt", variants: { "item-of-O1": { available: false } } }],
      });
      expect(session.outcome("cancel", { order_id: "O1" })).toBe("allow");
      expect(session.fetches.at(-1)).toEqual({ tool: "get_products", args: { of: "shirt" } });
    },
  );

  it("is asked once for several ids that share it, and refused for too many", () => {
    const yaml = `refresh:
  item: { tool: get_products, args: {} }
  order: { tool: get_order, args: { order_id: id } }`;
    const session = shopSession(yaml);
    session.service = () => ({ products: [{ variants: { a: {}, b: {} } }] });
    expect(session.outcome("exchange", { item_ids: ["a"], new_item_ids: ["b"] })).toBe("allow");
    expect(session.fetches).toHaveLength(1);
    const ids = Array.from({ length: 51 }, (_, at) => `O${at}`);
    expect(session.outcome("cancel", { order_id: ids })).toContain("at most 50");
  });
});

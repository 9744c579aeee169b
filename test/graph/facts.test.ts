import { describe, expect, it } from "vitest";
import { canonicalJson } from "../../src/core/canonical-json.js";
import { type Claim, mergeClaims, NO_FACTS } from "../../src/graph/facts/facts.js";
import { factNodes, factsView } from "../../src/graph/facts/views.js";
import { order, shopSession } from "./shop.js";
import { evalContextOf, graphOf, rulesIn, type Session } from "./support.js";

const statuses = ({ context }: Session) => factNodes(context.facts).filter(({ attribute }) => attribute === "status");
const known = ({ context }: Session) => factsView(context.facts, []);
const shipped = () => shopSession().observe("get_order", {}, order("O1", "ann", "shipped"));

describe("confidence", () => {
  it("rises when another tool agrees", () => {
    const session = shipped().observe("track", { order_id: "O1" }, { status: "shipped" });
    expect(statuses(session)).toMatchObject([{ value: "shipped", source: "tool", confidence: 0.9975 }]);
  });

  it("does not rise when the same tool is asked again, or a model echoes it", () => {
    const session = shipped()
      .observe("get_order", {}, order("O1", "ann", "shipped"))
      .observe("classify", {}, order("O1", "ann", "shipped"));
    expect(statuses(session)).toMatchObject([{ source: "tool", confidence: 0.95 }]);
  });
});

describe("a contradiction", () => {
  it("by a newer tool value supersedes the older, which is kept", () => {
    const nodes = statuses(shipped().observe("track", { order_id: "O1" }, { status: "lost" }));
    expect(nodes).toMatchObject([
      { value: "lost", deprecated: false, confidence: 0.95 },
      { value: "shipped", deprecated: true },
    ]);
    expect(nodes[0]?.uuid).not.toBe(nodes[1]?.uuid);
  });

  it("by a model leaves the tool's fact, and its owner, standing", () => {
    const session = shipped().observe("classify", {}, order("O1", "bob", "pending", { mood: "angry" }));
    expect(statuses(session)).toMatchObject([
      { value: "shipped", source: "tool", deprecated: false },
      { value: "pending", source: "model", confidence: 0.7, deprecated: true },
    ]);
    expect(session.outcome("cancel", { order_id: "O1" })).toBe("Only a pending order can be cancelled.");
    expect(known(session)).not.toHaveProperty("order.O1.mood");
  });

  it("by a tool displaces all that a model said", () => {
    const session = shopSession()
      .observe("classify", {}, order("O1", "ann", "pending"))
      .observe("track", { order_id: "O1" }, { status: "lost" });
    expect(known(session).order).toEqual({ O1: { id: "O1", status: "lost", links: {} } });
  });

  it("is a value that its own tool no longer returns, and not one that another lacks", () => {
    const session = shipped().observe("track", { order_id: "O1" }, {});
    expect(known(session)).toHaveProperty("order.O1.status", "shipped");
    session.observe("get_order", {}, { order_id: "O1", user_id: "ann" });
    expect(statuses(session)).toMatchObject([{ value: "shipped", deprecated: true }]);
  });
});

describe("links", () => {
  it("to device A and then B both stay, from a tool", () => {
    const session = shopSession();
    for (const device of ["A", "B", "A"]) session.observe("get_user", { user_id: "ann" }, { device });
    expect(known(session)).toHaveProperty("user.ann.links", { device: ["A", "B"] });
  });

  it("to device A and then B both stay, from requests", () => {
    const graph = graphOf(`
entities: { user: input.user_id, device: input.device_id }
rules: [{ name: two_devices, condition: size(user.links.device) == 2, action: risk += 1 }]`);
    const context = evalContextOf(graph, { user_id: 7, device_id: "A" });
    const input = { user_id: "7", device_id: "B" };
    const facts = mergeClaims(context.facts, graph.claimsFromInput(input), { id: "second", at: 1 });
    expect(graph.evaluate(context).evidence).toEqual([]);
    expect(graph.evaluate({ ...context, input, facts }).evidence).toMatchObject([
      { values: { "user.links.device": ["A", "B"] }, sources: ["harness"] },
    ]);
  });

  it("are not claimed from the input when nothing could use them", () => {
    expect(graphOf("entities: { user: input.user_id }").claimsFromInput({ user_id: "U1" })).toEqual([]);
  });
});

describe("a tool's result", () => {
  it("gives an entity for each item of nested lists and maps", () => {
    const variants = { v1: { price: 1, available: true }, v2: { price: 2 } };
    const products = [
      { product_id: "shirt", variants },
      { product_id: "hat" },
      { product_id: "cap", variants: { v3: {} } },
    ];
    expect(known(shopSession().observe("get_products", {}, { products })).item).toEqual({
      v1: { id: "v1", product_id: "shirt", price: 1, available: true, links: {} },
      v2: { id: "v2", product_id: "shirt", price: 2, links: {} },
      v3: { id: "v3", product_id: "cap", links: {} },
    });
  });

  it.each([null, "Error: not found", [], { order_id: {} }, { items: 5 }])("gives nothing when it is %j", (result) => {
    expect(shopSession().graph.claimsFromResult({ tool: "get_order", args: {} }, result)).toEqual({ claims: [] });
  });

  it("identifies the user", () => {
    expect(shopSession().graph.claimsFromResult({ tool: "find_user", args: {} }, 42).userId).toBe("42");
  });

  it.each(["__proto__", "constructor"])("can name an entity %s", (id) => {
    const session = shopSession();
    expect(session.check("cancel", { order_id: id }).kind).toBe("deny");
    session.observe("get_order", {}, order(id, "ann", "pending"));
    session.context = JSON.parse(canonicalJson(session.context));
    expect(session.outcome("cancel", { order_id: id })).toBe("allow");
  });

  it("is read by rules, which see this user's latest entity and its source", () => {
    const session = shopSession('rules: [{ name: lost, condition: order.status == "lost", action: hand_over "Lost" }]');
    const evidence = () => session.graph.evaluate(session.context).evidence;
    session
      .observe("get_order", {}, order("O2", "ann", "pending"))
      .observe("get_order", {}, order("O1", "ann", "lost"));
    session
      .observe("get_order", {}, order("O3", "bob", "pending"))
      .observe("classify", {}, order("O4", "ann", "pending"));
    expect(evidence()).toMatchObject([{ result: "fired", sources: ["tool:get_order"], confidence: 0.95 }]);
    session.observe("get_order", {}, order("O2", "ann", "pending"));
    expect(rulesIn(evidence())).toEqual([]);
  });
});

describe("a long session", () => {
  const claim = (id: string, more: Partial<Claim> = {}): Claim => ({
    entity: "order",
    id,
    source: "tool",
    by: "t",
    confidence: 0.95,
    ...more,
  });
  const merged = (claims: Claim[], facts = NO_FACTS) => mergeClaims(facts, claims, { id: "call", at: 0 });
  const times = <T>(length: number, make: (at: number) => T) => Array.from({ length }, (_, at) => make(at));

  it("keeps the last five deprecated values and the last hundred links", () => {
    const facts = merged(times(300, (at) => claim("O1", { attributes: { n: at }, links: { device: [`D${at}`] } })));
    expect(factNodes(facts).map(({ value }) => value)).toEqual([299, 294, 295, 296, 297, 298]);
    expect(factsView(facts, [])).toHaveProperty(
      "order.O1.links.device",
      times(100, (at) => `D${200 + at}`),
    );
  });

  it("forgets what a model said first, and then the oldest", () => {
    const first = merged(times(2001, (at) => claim(`O${at}`)));
    const ids = Object.keys(merged([claim("M", { source: "model" })], first).entities.order ?? {});
    expect(ids).toEqual(times(2000, (at) => `O${at + 1}`));
  });

  it("stays within a million characters", () => {
    const facts = merged(times(200, (at) => claim(`O${at}`, { attributes: { text: "x".repeat(15_000) } })));
    expect(JSON.stringify(facts).length).toBeLessThan(1_001_000);
    expect(facts.entities.order).toHaveProperty("O199");
  });

  it("never changes the facts that it was given", () => {
    const before = merged([claim("O1", { attributes: { n: 1 }, links: { device: ["A"] } })]);
    const copy = structuredClone(before);
    merged(
      [claim("O1", { attributes: { n: 2 }, links: { device: ["B"] }, owner: "ann" }), claim("O1", { gone: true })],
      before,
    );
    expect(before).toEqual(copy);
    expect(NO_FACTS).toEqual({ seq: 0, entities: {} });
  });
});

import { describe, expect, it } from "vitest";
import { z } from "zod";
import { canonicalJson } from "../../src/core/canonical-json.js";
import { subschemas } from "../../src/core/schema/keywords.js";
import { compileGraph, type GraphSource } from "../../src/graph/compile.js";
import { confidenceConfig, subgraphConfig, toolFactsConfig } from "../../src/graph/config.js";
import { order, REFRESH, SHOP_RULES, SHOP_TOOLS } from "./shop.js";
import { decide, graphOf, problemsOf, Session, sourceOf } from "./support.js";

const input = { properties: { amount: { type: "number" }, user_id: { type: "string" }, vip: { type: "boolean" } } };
const rule = (condition: string, action: string, more = "") =>
  `rules: [{ name: r, condition: '${condition}', action: '${action}', ${more} }]`;
const guard = (tool: string, condition: string) => rule(condition, 'deny "No."', `guard: ${tool}`);
const feature = (text: string) => `entities: { user: input.user_id }\nfeatures: { ${text} }`;
const told = (...given: Parameters<typeof problemsOf>) =>
  problemsOf(...given).map(({ path, message, hint }) => `${path.join("/")}: ${message} ${hint}`);

describe("a fault in a subgraph", () => {
  it.each([
    [rule("input.amuont > 1", "risk += 1"), "rules/0/condition", 'Did you mean "amount"'],
    [rule("input.amount", "risk += 1"), "rules/0/condition", "must be true or false"],
    [rule("true", "risk += input.user_id"), "rules/0/action", "must be a number"],
    [rule("true", "risk *= 2"), "rules/0/action", "Cannot read the action"],
    [rule("true", "user += 2"), "rules/0/action", "already has a meaning"],
    [rule("true", "reply input.user_id"), "rules/0/action", "one text in quotes"],
    [rule("true", 'deny "No."'), "rules/0/action", "Only a guard can deny"],
    [rule("true", "risk += 1", "guard: cancel"), "rules/0/action", "A guard can only deny"],
    [rule("true", 'decision = "decline"'), "rules/0/action", "Add `decide`"],
    [`${rule("true", "decision = input.user_id")}\ndecide: [{ decision: a }]`, "rules/0/action", "one text in quotes"],
    [rule("risk > 1", "risk += 1"), "rules/0/condition", "cycle: r reads risk and sets risk"],
    [`lists: { blocked: [] }\n${rule("input.user_id in lists.bloked", "a += 1")}`, "rules/0/condition", '"blocked"'],
    [`lists: { l: [] }\n${rule("order.id in lists.l", "a += 1")}`, "rules/0/condition", "not yet known"],
    [guard("cancle", "true"), "rules/0/guard", 'Did you mean "cancel"'],
    [guard("cancel", "order.statsu == 1"), "rules/0/condition", 'Did you mean "status"'],
    [guard("cancel", "facts.order[args.order_id].statsu == 1"), "rules/0/condition", 'Did you mean "status"'],
    [guard("cancel", "order.mood == 1"), "rules/0/condition", 'no field "mood"'],
    [guard("exchange", "item.price > 1"), "rules/0/condition", "grounded.item_ids or grounded.new_item_ids"],
    [guard("track", "order.status == 1"), "rules/0/condition", "No argument of track is grounded"],
    [guard("wipe", "a = 1"), "rules/0/condition", "Write =="],
    [guard("[cancel, exchange]", "input.nope"), "rules/0/condition", "no field"],
    ["entities: { user: input.vip }", "entities/user", "must be an id"],
    ["entities: { input: input.user_id }", "entities/input", "cannot be an entity type"],
    ["time: input.vip", "time", "must be a time"],
    [feature("usr.n: { count: true, window: 1h }"), "features/usr.n", 'Did you mean "user"'],
    [feature("user.n: { count: true, sum: input.amount, window: 1h }"), "features/user.n", "exactly one"],
    [feature("user.n: { window: 1h }"), "features/user.n", "exactly one"],
    [feature("user.n: { sum: input.user_id, window: 1h }"), "features/user.n/sum", "must be a number"],
    [feature("user.n: { distinct: device, window: 1h }"), "features/user.n/distinct", "not one of"],
    [feature("user.n: { count: true, where: user.n > 1, window: 1h }"), "features/user.n/where", "Unknown variable"],
    [
      `${rule("true", "risk_score += 1")}\ndecide: [{ when: rsk_score > 1, decision: a }]`,
      "decide/0/when",
      '"risk_score"',
    ],
    ["decide: [{ decision: a }, { decision: b }]", "decide/0", "can never match"],
    ["decide: [{ decision: a }]\nstrictness: [a]", "strictness", "lacks review"],
    ["tools: [trak]", "tools/0", 'Did you mean "track"'],
    ["refresh: { order: { tool: cancel, args: {} } }", "refresh/order/tool", "Only a query tool"],
    ["refresh: { item: { tool: track, args: {} } }", "refresh/item", "gives no facts"],
    ["refresh: { order: { tool: get_order, args: {} } }", "refresh/order/args", 'needs the argument "order_id"'],
    [
      "refresh: { order: { tool: get_order, args: { order_id: int(id) } } }",
      "refresh/order/args/order_id",
      "must be text",
    ],
  ])("is reported once, at its place: %s", (yaml, path, words) => {
    const [problem, ...others] = told(yaml, { input, tools: SHOP_TOOLS });
    expect(problem).toContain(`subgraphs/main/${path}: `);
    expect(problem).toContain(words);
    expect(others).toEqual([]);
  });

  it("is reported with all the others", () => {
    const yaml = `
rules:
  - { name: a, condition: y > 0, action: x += 1 }
  - { name: b, condition: z, action: y += 1 }
  - { name: c, condition: x > 0, action: z = true }
  - { name: c, condition: true, action: z = "yes" }
  - { name: d, condition: true, action: x = 1 }
decide: [{ decision: approve }]`;
    expect(told({ main: yaml, other: "decide: [{ decision: decline }]" })).toEqual([
      expect.stringMatching(/rules\/3\/name: Two rules are named "c"/),
      expect.stringMatching(/rules\/3\/action: "z" is true or false in another rule/),
      expect.stringMatching(/rules\/4\/action: "x" is a score in another rule/),
      expect.stringMatching(/other\/decide: The subgraph "main" already has the bands/),
      expect.stringContaining("cycle: a reads y and sets x; b reads z and sets y; c reads x and sets z."),
    ]);
  });
});

describe("a fault in a tool", () => {
  it.each([
    ["facts: [{ entity: a, id: reslt.id }]", "tools/0/facts/0/id", '"result"'],
    ["facts: [{ entity: a, id: item.id }]", "tools/0/facts/0/id", "Unknown variable"],
    ["facts: [{ entity: a, id: key, each: [result, '5'] }]", "tools/0/facts/0/each/1", "a list or a map"],
    ["facts: [{ entity: a, id: result, attributes: { owner: result } }]", "tools/0/facts/0/attributes/owner", "Rename"],
    ["kind: decision, identifies: result", "tools/0/identifies", "cannot identify"],
    ["schema: { properties: { a: { grounded: odrer } } }", "tools/0", "nothing gives such an entity"],
    ["schema: { properties: { a: { grounded: true } } }", "tools/0", "nothing gives such an entity"],
    [
      "schema: { properties: { a: { contains: { grounded: user } } } }",
      "tools/0/schema/properties/a/contains/grounded",
      "no effect",
    ],
  ])("is reported at its place: %s", (tool, path, words) => {
    const problems = told("{}", { tools: `[{ name: t, ${tool} }]` });
    expect(problems).toEqual([expect.stringContaining(words)]);
    expect(problems[0]).toContain(`${path}: `);
  });
});

describe("the version", () => {
  const yaml = "lists: { l: [a, b] }\nentities: { a: input.a, b: input.b }";
  const { version } = graphOf(yaml);

  it("ignores the order of keys, tests, and tools that the agent cannot reach", () => {
    const same =
      "entities: { b: input.b, a: input.a }\nlists: { l: [b, a] }\ntests: [{ name: t, expect: { fired: [] } }]";
    expect(graphOf(same, { tools: "[{ name: t, offered: false }]" }).version).toBe(version);
  });

  it("changes with a list's values, an expression or a tool", () => {
    const others = [
      graphOf(yaml.replace("a, b", "a")),
      graphOf(`${yaml}\ntime: input.t`),
      graphOf(yaml, { tools: "[{ name: t }]" }),
    ];
    expect(new Set([version, ...others.map((graph) => graph.version)]).size).toBe(4);
  });
});

describe("a stored graph", () => {
  const restored = (source: GraphSource) =>
    compileGraph({ ...JSON.parse(canonicalJson(source)), stored: true }, () => expect.unreachable());

  it("has the same version and behaviour with only the tools that it offers or fetches", () => {
    const { source } = sourceOf(SHOP_RULES + REFRESH, { tools: SHOP_TOOLS });
    for (const tool of source.tools) tool.offered = tool.name === "cancel";
    const live = compileGraph(source, () => expect.unreachable());
    const stored = restored({
      ...source,
      tools: source.tools.filter((t) => t.offered || live.toolsUsed.includes(t.name)).reverse(),
    });
    const [first, second] = [live, stored].map((graph) => {
      const session = new Session(graph, "ann");
      session.service = ({ args }) => order(String(args.order_id), "ann", String(args.order_id));
      const verdicts = ["pending", "shipped"]
        .map((id) => session.check("cancel", { order_id: id }))
        .map((verdict) => (verdict.kind === "allow" ? { ...verdict, variables: verdict.variables() } : verdict));
      return { version: graph.version, used: graph.toolsUsed, verdicts, block: session.block() };
    });
    expect(first).toMatchObject({ used: ["get_order"], verdicts: [{ kind: "allow" }, { kind: "deny" }] });
    expect(second).toEqual(first);
  });

  it("is never refused: what cannot be read is unknown", () => {
    const { source } = sourceOf(
      `${rule("withdrawn(1)", "risk += 1")}\ndecide: [{ when: risk > 0, decision: decline }, { decision: approve }]`,
    );
    expect(decide(restored(source), {}).decision).toBe("review");
  });
});

it("describes every key for editors", () => {
  const schemas = [subgraphConfig, toolFactsConfig, confidenceConfig].map((config) =>
    z.toJSONSchema(config, { io: "input" }),
  );
  const keys = schemas
    .flatMap((schema) => [...subschemas(JSON.parse(JSON.stringify(schema)))])
    .filter(([, path]) => path.at(-2) === "properties");
  expect(keys.length).toBeGreaterThan(60);
  expect(keys.filter(([schema]) => !schema.description).map(([, path]) => path.join("."))).toEqual([]);
});

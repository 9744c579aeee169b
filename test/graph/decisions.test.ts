import { describe, expect, it } from "vitest";
import { decide, evalContextOf, graphOf, rulesIn } from "./support.js";

const BANDS = `
decide:
  - { when: risk_score >= 50, decision: decline }
  - { when: risk_score >= 30, decision: review, ask_model: [approve, review, decline] }
  - { decision: approve }`;

const fraud = graphOf(`
time: input.created_at
timezone: Asia/Shanghai
entities: { user: input.user_id, device: input.device_id }
features:
  device.count_orders_3h: { count: true, window: 3h }
lists: { blocked: [D666], trusted: [U1] }
rules:
  - { name: device_risk, condition: device.count_orders_3h > 5, action: risk_score += 30, priority: 80 }
  - { name: time_risk, condition: hour_of_day < 6 || hour_of_day > 22, action: risk_score += 20, priority: 70 }
  - { name: blocked, condition: device.id in lists.blocked, action: decision = "decline", priority: 100 }
  - { name: trusted, condition: input.user_id in lists.trusted, action: decision = "approve", priority: 90 }
${BANDS}`);

const day = { user_id: "U2", device_id: "D1", created_at: "2025-01-15T04:00:00Z" };
const night = { ...day, created_at: "2025-01-14T18:00:00Z" };

describe("scores and bands", () => {
  it("adds up the rules that fire, and takes the first band that matches", () => {
    expect(decide(fraud, night, [1]).output).toEqual({ decision: "approve", risk_score: 20 });
    expect(decide(fraud, night, [6]).output).toEqual({ decision: "decline", risk_score: 50 });
    expect(decide(fraud, day, [6])).toMatchObject({ decision: "review", askModel: ["approve", "review", "decline"] });
  });

  it("shows what each fired rule saw, and no rule that did not fire", () => {
    expect(decide(fraud, day, [6]).evidence).toEqual([
      {
        type: "rule",
        name: "device_risk",
        uuid: expect.stringMatching(/^[0-9a-f-]{36}$/),
        subgraph: "main",
        result: "fired",
        action: "risk_score += 30",
        priority: 80,
        weight: 30,
        values: { "device.count_orders_3h": 6 },
        sources: ["history"],
      },
      expect.objectContaining({ type: "band", result: "matched", decision: "review", values: { risk_score: 30 } }),
    ]);
  });

  it("gives evidence for a plain approval", () => {
    expect(decide(fraud, day, [1]).evidence).toMatchObject([
      { type: "band", name: "otherwise", decision: "approve", values: { risk_score: 0 } },
    ]);
  });

  it("takes a rule that is left out as not firing", () => {
    expect(fraud.evaluate(evalContextOf(fraud, night, [6]), ["device_risk"]).output).toEqual({
      decision: "approve",
      risk_score: 20,
    });
  });

  it("adds and subtracts computed amounts exactly", () => {
    const graph = graphOf(`
rules:
  - { name: a, condition: true, action: risk_score += input.amount / 10 }
  - { name: b, condition: true, action: risk_score += 0.2 }
  - { name: c, condition: true, action: risk_score -= 0.05 + 0.05 }`);
    expect(decide(graph, { amount: 1 }).output).toEqual({ risk_score: 0.2 });
  });

  it("starts a score at 0 before any rule gives it", () => {
    expect(decide(graphOf(BANDS), {}).output).toEqual({ decision: "approve", risk_score: 0 });
  });

  it("does not approve a request that no band matches", () => {
    const graph = graphOf("decide: [{ when: input.amount < 10, decision: approve }]");
    expect(decide(graph, { amount: 20 })).toMatchObject({ decision: "review", evidence: [{ type: "on_unknown" }] });
  });
});

describe("conclusions", () => {
  it("lets a list override the bands, and the model with them", () => {
    const blocked = decide(fraud, { ...day, device_id: "D666" }, [6], ["D666"]);
    expect(blocked.decision).toBe("decline");
    expect(blocked.askModel).toBeUndefined();
    expect(decide(fraud, { ...night, user_id: "U1" }, [6], ["U1"]).decision).toBe("approve");
  });

  it("gives way to the higher priority, with no conflict", () => {
    const both = decide(fraud, { ...day, user_id: "U1", device_id: "D666" }, [1], ["U1", "D666"]);
    expect(both).toMatchObject({ decision: "decline", conflicts: [] });
    expect(both.evidence).toContainEqual(expect.objectContaining({ name: "trusted", outranked_by: "blocked" }));
  });

  it.each([
    ["approve", "decline", "decline"],
    ["decline", "review", "decline"],
    ["approve", "review", "review"],
  ])("takes the stricter of a tie between %s and %s, and reports it", (first, second, taken) => {
    const graph = graphOf(`
owner: risk-team
rules:
  - { name: a, condition: input.x, action: decision = "${first}" }
  - { name: b, condition: input.x, action: decision = "${second}" }
decide: [{ decision: approve }]`);
    const rules = [
      { name: "a", condition: "input.x", value: first },
      { name: "b", condition: "input.x", value: second },
    ];
    expect(decide(graph, { x: true })).toMatchObject({
      decision: taken,
      conflicts: [{ conclusion: "decision", rules, taken, owner: "risk-team" }],
    });
  });

  it("draws neither of two other tied conclusions, and does not approve on one of them", () => {
    const graph = graphOf(`
rules:
  - { name: a, condition: true, action: tier = "vip" }
  - { name: b, condition: true, action: tier = "new" }
decide: [{ when: tier == "vip", decision: approve }, { decision: decline }]`);
    const { output, conflicts } = decide(graph, {});
    expect(output).toEqual({ decision: "review" });
    expect(conflicts).toMatchObject([{ conclusion: "tier", taken: null }]);
  });

  it("leaves unknown a conclusion that a chain of rules has doubled past the budget", () => {
    const doubling = (n: number) => `  - { name: r${n}, condition: true, action: "c${n + 1} = [c${n}, c${n}]" }`;
    const graph = graphOf(`
rules:
  - { name: first, condition: true, action: "c0 = [input.x]" }
${Array.from({ length: 40 }, (_, n) => doubling(n)).join("\n")}
decide: [{ when: size(c40) == 2, decision: approve }, { decision: decline }]`);
    const { decision, output } = decide(graph, { x: "x".repeat(100_000) });
    expect(decision).toBe("review");
    expect(output.c1).toHaveLength(2);
    expect(Object.keys(output)).not.toContain("c10");
  });

  it("ranks decisions of other names by their bands, or as declared", () => {
    const yaml = `
rules:
  - { name: a, condition: true, action: decision = "hold" }
  - { name: b, condition: true, action: decision = "block" }
decide: [{ when: input.x, decision: block }, { when: input.y, decision: hold }, { decision: allow }]`;
    expect(graphOf(yaml).decisions).toEqual(["allow", "review", "hold", "block"]);
    expect(decide(graphOf(yaml), {}).decision).toBe("block");
    expect(decide(graphOf(`${yaml}\nstrictness: [allow, review, block, hold]`), {}).decision).toBe("hold");
  });

  it("chains rules by what they read, whatever their order and subgraph", () => {
    const graph = graphOf({
      first: `
rules:
  - { name: last, condition: tier == "risky", action: risk_score += 50 }
  - { name: middle, condition: size_score > 5, action: tier = "risky" }
${BANDS}`,
      second: "rules: [{ name: start, condition: input.amount > 100, action: size_score += 10 }]",
    });
    const { output, evidence } = decide(graph, { amount: 200 });
    expect(output).toEqual({ decision: "decline", size_score: 10, tier: "risky", risk_score: 50 });
    expect(rulesIn(evidence)).toEqual(["start", "middle", "last"]);
    expect(decide(graph, { amount: 1 }).output).toEqual({ decision: "approve", size_score: 0, risk_score: 0 });
  });
});

describe("replies and hand-overs", () => {
  const graph = graphOf(`
rules:
  - { name: hours, condition: input.message.contains("open"), action: reply "We open at nine." }
  - { name: holiday, condition: input.message.contains("holiday"), action: reply "Closed.", priority: 5 }
  - { name: lawyer, condition: input.message.contains("lawyer"), action: hand_over "Legal threat" }
  - { name: doubtful, condition: input.absent, action: hand_over "Never", priority: 9 }`);

  it("answers with the reply of the highest priority", () => {
    expect(decide(graph, { message: "When do you open?" }).reply).toBe("We open at nine.");
    expect(decide(graph, { message: "open on a holiday?" }).reply).toBe("Closed.");
  });

  it("hands over only on a rule that surely fired", () => {
    expect(decide(graph, { message: "My lawyer will call." }).handOver).toBe("Legal threat");
    expect(decide(graph, { message: "Hello" })).not.toHaveProperty("handOver");
  });
});

it("shows in the evidence the field that a rule names in brackets, and no other", () => {
  const graph = graphOf(`rules: [{ name: large, condition: 'input["order total"] > 5', action: risk += 1 }]`);
  expect(decide(graph, { "order total": 9, note: "private" }).evidence[0]?.values).toEqual({ "input.order total": 9 });
});

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { matchSequence } from "../../src/graph/patterns/sequence.js";
import { runRuleTests } from "../../src/graph/rules/rule-tests.js";
import { decide, graphOf, problemsOf, sourceOf } from "./support.js";

function failuresOf(yaml: string) {
  const results = runRuleTests(graphOf(yaml), "main", sourceOf(yaml).tests);
  expect(results.length).toBeGreaterThan(0);
  return results.filter(({ passed }) => !passed).map(({ name, message }) => `${name}: ${message}`);
}

describe.each(["session", "user"])("a pattern per %s, in rule tests", (per) => {
  const withPattern = (keys: string, tests: string) => `
entities: { user: input.user }
patterns: [{ name: p, per: ${per}, trigger_action: score += 1, ${keys} }]
tests:${tests.replace(/<(\w+)>/g, "{ user: U1, message: $1 }")}`;

  it("counts messages in a row, ending at this one", () => {
    const tests = `
  - { name: third, earlier: [{ input: <a> }, { input: <a> }], input: <a>, expect: { fired: [p], scores: { score: 1 } } }
  - { name: second, earlier: [{ input: <a> }], input: <a>, expect: { fired: [] } }
  - { name: broken, earlier: [{ input: <a> }, { input: <a> }, { input: <b> }], input: <a>, expect: { fired: [] } }
  - { name: past, earlier: [{ input: <a> }, { input: <a> }, { input: <a> }], input: <b>, expect: { fired: [] } }`;
    expect(failuresOf(withPattern("pattern_regex: a, times: 3", tests))).toEqual([]);
  });

  it("lets other messages lie between within a window, whose first moment is outside", () => {
    const tests = `
  - { name: inside, earlier: [{ ago: 59s, input: <a> }, { input: <b> }], input: <a>, expect: { fired: [p] } }
  - { name: edge, earlier: [{ ago: 1m, input: <a> }], input: <a>, expect: { fired: [] } }`;
    expect(failuresOf(withPattern("pattern_regex: a, times: 2, within: 1m", tests))).toEqual([]);
  });

  it("keeps to the order of a sequence", () => {
    const tests = `
  - { name: ordered, earlier: [{ input: <a> }, { input: <b> }], input: <c>, expect: { fired: [p] } }
  - { name: swapped, earlier: [{ input: <b> }, { input: <a> }], input: <c>, expect: { fired: [] } }`;
    const sequence = "sequence: [{ pattern_regex: a }, { pattern_regex: b }, { pattern_regex: c }], within: 1h";
    expect(failuresOf(withPattern(sequence, tests))).toEqual([]);
  });

  it("cools down from when it fired, and not from when it last matched", () => {
    const tests = `
  - { name: cooling, earlier: [{ ago: 59s, input: <a> }], input: <a>, expect: { not_fired: [p], scores: { score: 0 } } }
  - { name: cooled, earlier: [{ ago: 1m, input: <a> }, { ago: 1s, input: <a> }], input: <a>, expect: { fired: [p] } }`;
    expect(failuresOf(withPattern("pattern_regex: a, cooldown_ms: 60000", tests))).toEqual([]);
  });

  it("is unknown only when a missing field could have completed it, and then starts no cooldown", () => {
    const tests = `
  - { name: could, earlier: [{ input: <a> }], input: &bare { user: U1 }, expect: { unknown: [p] } }
  - { name: could not, input: *bare, expect: { unknown: [] } }
  - { name: after, earlier: [{ input: <a> }, { input: *bare }], input: <a>, expect: { fired: [p] } }`;
    expect(failuresOf(withPattern("pattern_regex: a, times: 2, within: 1h, cooldown_ms: 9000", tests))).toEqual([]);
  });
});

it("names the missing id of a pattern's entity", () => {
  const graph = graphOf(`
entities: { device: input.device }
patterns: [{ name: p, per: device, sequence: [{ when: input.amount < 5, times: 2 }], trigger_action: score += 1 }]`);
  expect(decide(graph, { amount: 1 }).evidence).toMatchObject([{ result: "unknown", missing: ["input.device"] }]);
  expect(decide(graph, { amount: 9 }).evidence).toEqual([]);
});

it("asks nothing of the store or the journal for a request that fits no step", () => {
  const graph = graphOf(`
entities: { user: input.user }
patterns:
  - { name: p, per: user, pattern_regex: a, times: 2, trigger_action: score += 1 }
  - { name: q, pattern_regex: a, times: 2, trigger_action: score += 1 }`);
  const request = { input: { user: "U1", message: "b" }, timestamp: 0, eventKey: "key" };
  expect(Object.keys(graph.query(request) ?? {})).toEqual(["events", "lookups"]);
  expect(graph.stepMatches(request)).toEqual([]);
});

it("ends on a regex that would make a backtracking engine hang", () => {
  const graph = graphOf(`patterns: [{ name: p, pattern_regex: '^(a+)+$|"\\d\\\\', trigger_action: score += 1 }]`);
  expect(decide(graph, { message: `${"a".repeat(5000)}!` }).output).toEqual({ score: 0 });
  expect(decide(graph, { message: '"7\\' }).output).toEqual({ score: 1 });
});

it("finds a sequence whenever trying every choice of requests would", () => {
  const exists = (wanted: number[], earlier: number[][]): boolean =>
    wanted.length === 0 ||
    earlier.some((fits, at) => fits.includes(wanted.at(-1) ?? 0) && exists(wanted.slice(0, -1), earlier.slice(at + 1)));
  const counts = fc.array(fc.integer({ min: 1, max: 2 }), { minLength: 1, maxLength: 3 });
  const property = fc.property(counts, fc.array(fc.subarray([0, 1, 2]), { maxLength: 8 }), (times, earlier) => {
    const requests = earlier.map((steps) => ({ time: 0, steps }));
    const shape = { times, in_a_row: false, cooldown_ms: 0 };
    const found = matchSequence(shape, 0, requests, ({ steps }, step) => steps.includes(step));
    const wanted = times.flatMap((count, step) => Array(count).fill(step)).slice(0, -1);
    expect(found !== undefined).toBe(exists(wanted, earlier));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it.each([
  ["pattern_regex: '(?=a)'", "pattern_regex", "not a valid pattern"],
  ["times: 2", "", "exactly one of pattern_regex, sequence"],
  ["sequence: [{ times: 2 }]", "sequence.0", "exactly one of when, pattern_regex"],
  ["sequence: [{ when: 'true' }], times: 2", "times", "belongs to a step"],
  ["sequence: [{ when: score > 1 }]", "sequence.0.when", "score"],
  ["sequence: [{ when: 'true', times: 200 }, { when: 'true' }]", "", "more than 200"],
  ["pattern_regex: a, per: device", "per", "not one of this subgraph's entities"],
])("refuses a pattern with %s", (keys, place, words) => {
  const [problem] = problemsOf(`patterns: [{ name: p, trigger_action: score += 1, ${keys} }]`);
  expect(problem?.path.slice(4).join(".")).toBe(place);
  expect(problem?.message).toContain(words);
});

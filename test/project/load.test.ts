import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { yamlOf } from "../../src/governance/rollout/content.js";
import { readProject } from "../../src/project/load.js";
import { tempFolder } from "../support/temp.js";
import { failure, faults, load, savedOnWindows } from "./support.js";

describe("troika.yaml", () => {
  it("gives the same data and positions when saved on Windows", () => {
    const yaml =
      "store: ${STORE}\nagents:\n  support:\n    instructions: |\n      帮助\n      Help.\n    tools: [a, b]\n";

    const source = load(savedOnWindows(yaml), { ".env": savedOnWindows("STORE=sqlite:a.db\n") });

    expect(source.data).toEqual({
      store: "sqlite:a.db",
      agents: { support: { instructions: "帮助\nHelp.\n", tools: ["a", "b"] } },
    });
    expect(source.locate(["store"])).toEqual({ file: "troika.yaml", line: 1, column: 1 });
    expect(source.locate(["agents", "support", "tools", 1])).toEqual({ file: "troika.yaml", line: 7, column: 16 });
    expect(source.locate(["agents", "support", "absent"])).toMatchObject({ line: 3 });
  });

  it("keeps as text what a number would change", () => {
    const { data } = load("a: [007, +8613800138000, 0x1F, 6222021234567890123, .inf, no, 2026-01-31, 12, -0.5, true]");

    expect(data.a).toEqual([
      "007",
      "+8613800138000",
      "0x1F",
      "6222021234567890123",
      ".inf",
      "no",
      "2026-01-31",
      12,
      -0.5,
      true,
    ]);
  });

  it("reads back a list that Troika wrote, whatever its punctuation", () => {
    const written = { lists: { names: ["张三，李四", "“a”"] } };

    expect(load(yamlOf(written)).data).toEqual(written);
  });

  it("follows aliases and merges, with the mapping's own keys first", () => {
    expect(load("a: &base { x: 1, y: 2 }\nb: { y: 3, <<: *base }").data.b).toEqual({ x: 1, y: 3 });
  });

  it.each([
    ["a tab", "a:\n\tb: 1", /^troika.yaml:2:1: .*tab.*\n {2}hint: Indent with spaces/],
    ["a no-break space", "a: 1\nb:\u00a02\nc: 3", /^troika.yaml:2:1: .*no-break/],
    ["a pasted fence", "```yaml\na: 1\n```", /^troika.yaml:1:1: .*Markdown fence/],
    ["a full-width comma between items", "a: [张三，李四]", /^troika.yaml:1:5: .*full-width comma/],
    ["curly quotes round an item", "a: [b, “c”]", /^troika.yaml:1:8: .*curly quote/],
    ["a repeated key", "a: 1\nb: 2\na: 3", /^troika.yaml:3:1: The key "a" is given twice/],
    ["a bare negation", "a: 1\ncondition: ! trusted", /^troika.yaml:2:1: .*\n.*quotes/],
    ["a negated name", "condition: !trusted", /^troika.yaml:1:1: .*\n.*quotes/],
    ["a colon in a value", "a: 1\nwhen: x ? y : z", /^troika.yaml:2:\d+: .*\n.*put quotes/],
    ["a bare variable in braces", "shop: { key: ${KEY} }", /^troika.yaml:1:\d+: .*\n.*a variable needs quotes/],
    ["a backslash in double quotes", 'a: "^\\d+$"', /^troika.yaml:1:\d+: .*\n.*single quotes/],
    ["a second document", "a: 1\n---\nb: 2", /^troika.yaml:2:1: A second document/],
    ["an alias with no anchor", "a: *b", /^troika.yaml:1:4: This alias has no anchor/],
    ["an alias inside itself", "a: &a [*a]", /^troika.yaml:1:\d+: .*64 levels/],
    ["very deep nesting", `a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, /^troika.yaml:1:\d+: .*64 levels/],
    ["no content", "# Later.\n", /^"troika.yaml" is empty/],
    ["a list", "- a", /^"troika.yaml" does not hold a mapping/],
    ["UTF-16", Buffer.from("\uFEFFa: 1", "utf16le"), /^"troika.yaml" is not UTF-8 text.\n.*Save it as UTF-8/],
    ["too many bytes", `# ${"x".repeat(4 * 2 ** 20)}`, /larger than 4 MB/],
  ])("is refused for %s", (_, yaml, expected) => {
    expect(faults(yaml)).toEqual([expect.stringMatching(expected)]);
  });

  it("is refused when its aliases multiply", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);

    expect(faults([`a0: &a0 ${"x".repeat(1000)}`, ...levels].join("\n"))).toEqual([expect.stringContaining("16 MB")]);
  });

  it.each([
    ["", "Rename troika.yml"],
    ["absent", "does not exist"],
    ["troika.yml", "is a file, not a folder"],
  ])("says why it was not found at %j", (name, words) => {
    const folder = tempFolder({ "troika.yml": "a: 1" });

    expect(failure(() => readProject(join(folder, name))).message).toContain(words);
  });
});

describe("a variable", () => {
  it("comes from the environment, then .env, then its default", () => {
    const yaml = 'a: ["${A}", "${B}/x", "${C:-http://c:1}", "${EMPTY:-d}", "${C:-}", "${EMPTY}", "$${A}", "^a$"]';

    const { data } = load(yaml, { ".env": "A=saved\nB=saved" }, { env: { A: "real", EMPTY: "" } });

    expect(data.a).toEqual(["real", "saved/x", "http://c:1", "d", "", "", "${A}", "^a$"]);
  });

  it.each([
    "# A comment\n\nA=1\nB=2\n# B=3",
    "export A=1\nexport B=2\n",
    "A = 1\n   \n  # A=3\n  B=2 # two\n",
    "A=\"1\" # one\nEMPTY=\nB='2'",
    "not a setting\nA=1\nB=2",
  ])("is read from a .env written as %j", (text) => {
    expect(load('a: "${A},${B}"', { ".env": text }).data.a).toBe("1,2");
  });

  it("cannot change the file's structure or name another variable", () => {
    const env = { A: '"\nstore: ${B}', B: "b" };

    expect(load('a: "${A}" # ${UNSET}', {}, { env }).data).toEqual({ a: env.A });
  });

  it("is a fault at each place where it is unset or ill-formed", () => {
    expect(faults("a: ${constructor}\nb:\n  - ${B}\nc: ${C-1}").sort()).toEqual([
      expect.stringMatching(/^troika.yaml:1:1: The variable constructor is not set/),
      expect.stringMatching(/^troika.yaml:3:5: The variable B is not set.\n.*\.env/),
      expect.stringMatching(/^troika.yaml:4:1: .*does not start a variable/),
    ]);
  });

  it("is only a warning when so asked, also where it names a file", () => {
    const source = load("subgraphs:\n  a: ${DIR}/a.yaml", {}, { unsetVariables: "warn" });

    expect(source.unset).toMatchObject([{ path: ["subgraphs", "a"], message: "The variable DIR is not set." }]);
  });

  it("is named in a fault in place of its value", () => {
    expect(faults("subgraphs:\n  a: ${WHERE}", {}, { env: { WHERE: "a-private-value" } })).toEqual([
      expect.stringMatching(/^troika.yaml:2:3: "\$\{WHERE\}" does not exist/),
    ]);
  });
});

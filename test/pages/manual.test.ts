import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { subgraphConfig } from "../src/graph/config.js";
import { toolConfig } from "../src/loop/plan/tool-config.js";
import { checkShape } from "../src/project/shape.js";
import { Variables } from "../src/project/variables.js";
import { parseYaml } from "../src/project/yaml.js";
import { projectConfig } from "../src/runtime/config.js";

const pages = ["README.md", ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? join("docs", name) : []))];
const textOf = (page: string) => readFileSync(page, "utf8");
const proseOf = (page: string) => textOf(page).replace(/^```.*?^```/gms, "");

const anchorsIn = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

it("has no link that leads nowhere", () => {
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

/** A snippet is a part of one of these, and the rest is filled in. */
const WHOLES = [
  { shape: projectConfig, rest: { agents: { any: {} } } },
  { shape: subgraphConfig, rest: {} },
  { shape: toolConfig, rest: { name: "any", kind: "query" } },
];
/** The first keys of snippets that are something else: a column map, a condition, evidence.yaml, scenarios, mined rules. */
const OTHERS = ["order_id", "condition", "edges", "scenarios", "0"];

it("shows only YAML that has the shape of a project, a subgraph or a tool", () => {
  const snippets = pages.flatMap((page) =>
    [...textOf(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text = ""]) => ({ page, text })),
  );
  expect(snippets.length).toBeGreaterThan(30);
  const faults = snippets.flatMap(({ page, text }) => {
    const variables = new Variables({});
    const written = variables.fill(parseYaml(text, page).data ?? {}, []) as object;
    const [first] = Object.keys(written);
    if (first === undefined || OTHERS.includes(first)) return [];
    const whole = WHOLES.find(({ shape }) => first in shape.shape);
    if (!whole) return `${page}: unknown key ${first}`;
    const found: string[] = [];
    const source = { data: { ...whole.rest, ...written }, unset: variables.unset.map(({ path }) => path) };
    checkShape<unknown>(whole.shape, source, (path, message) => found.push(`${page}: ${path.join(".")}: ${message}`));
    return found;
  });
  expect(faults).toEqual([]);
});

it("shows only commands and flags that exist", () => {
  const flagsOf = new Map(
    textOf("api/command-line.txt")
      .split(/^troika /m)
      .map((entry) => [/^[a-z -]*[a-z]/.exec(entry)?.[0], entry.match(/--[\w-]+/g) ?? []]),
  );
  const calls = [...pages, "examples/support/README.md"].flatMap((page) =>
    [
      ...textOf(page)
        .replaceAll("\\\n", "")
        .matchAll(/(?:^|`|\$ |npx |\| )troika (?!help)([a-z-]+)(?: ([a-z-]+))?([^`\n#]*)/gm),
    ].map(([call, first, second, rest]) => ({ page, call, first, second, given: ` ${second} ${rest}` })),
  );
  expect(calls.length).toBeGreaterThan(100);
  const faults = calls.filter(({ first, second, given }) => {
    // `cases` alone is `cases list`.
    const known = flagsOf.get(`${first} ${second}`) ?? flagsOf.get(`${first} list`) ?? flagsOf.get(first);
    const isGroup = [...flagsOf.keys()].some((name) => name?.startsWith(`${first} `));
    const isMisnamed = isGroup && second && !flagsOf.has(`${first} ${second}`) && first !== "cases";
    return !known || isMisnamed || given.match(/--[\w-]+/g)?.some((flag) => !known.includes(flag));
  });
  expect(faults.map(({ page, call }) => `${page}: ${call}`)).toEqual([]);
});

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { PAGES } from "./support.js";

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
  const broken = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsIn(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

it("shows only commands and flags that exist", () => {
  const flagsOf = new Map(
    textOf("api/command-line.txt")
      .split(/^troika /m)
      .map((entry) => [/^[a-z -]*[a-z]/.exec(entry)?.[0], entry.match(/--[\w-]+/g) ?? []]),
  );
  const calls = PAGES.flatMap((page) =>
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

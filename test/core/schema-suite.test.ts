import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { expect, it } from "vitest";
import { compileSchema } from "../../src/core/schema/validator.js";
import { sharedData } from "../support/shared-data.js";

const suite = sharedData("json-schema-draft7");

const readAll = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".json"))
    .map((name) => [name.replaceAll(sep, "/"), JSON.parse(readFileSync(join(folder, name), "utf8"))]);

it.skipIf(!suite)("gives the expected verdict on every case of the official draft 7 suite", () => {
  const remotes = readAll(join(suite, "remotes"));
  const documents = Object.fromEntries(remotes.map(([name, schema]) => [`http://localhost:1234/${name}`, schema]));
  const wrong = [];
  let cases = 0;
  for (const [file, groups] of readAll(join(suite, "tests/draft7"))) {
    for (const group of groups) {
      const validate = compileSchema(group.schema, { documents });
      for (const { data, valid, description } of group.tests) {
        cases++;
        if ((validate(data).length === 0) !== valid) wrong.push(`${file}: ${group.description}: ${description}`);
      }
    }
  }
  expect(wrong).toEqual([]);
  expect(cases).toBe(927);
});

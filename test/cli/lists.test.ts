import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import writeWorkbook from "write-excel-file/node";
import { jsonLines, troika } from "../support/cli.js";
import { tempFolder } from "../support/temp.js";

const PROJECT = `
agents:
  risk:
    subgraphs: [risk]
    input: { type: object, required: [device], properties: { device: { type: string } } }
subgraphs:
  risk:
    lists: { blocked: [] }
    rules:
      - { name: blocked, condition: input.device in lists.blocked, action: decision = "decline" }
    decide: [{ decision: approve }]
`;
const IDS = ["007", "6222021234567890123", "张三"];
const ZHANG_SAN_IN_GBK = Buffer.from([0xd5, 0xc5, 0xc8, 0xfd]);

function project(files: Record<string, string | Uint8Array>) {
  const cwd = tempFolder({ "troika.yaml": PROJECT, "orders.csv": ["device", ...IDS, "7"].join("\n"), ...files });
  return {
    load: (file: string, ...flags: string[]) =>
      troika(["lists", "load", ".", file, "--list", "blocked", "--column", "device_id", ...flags], { cwd }),
    show: async () => (await troika(["lists", "show", ".", "--list", "blocked"], { cwd })).stdout,
    decisions: async () =>
      jsonLines((await troika(["run", ".", "orders.csv", "--agent", "risk"], { cwd })).stdout).map(
        ({ output }) => output.decision,
      ),
  };
}

it.each([
  [
    "a workbook with a title",
    () => writeWorkbook([["黑名单"], [], ["Why", "Device ID"], ...IDS.map((id) => ["stolen", id])]).toBuffer(),
    [],
  ],
  [
    "gzipped GBK with semicolons",
    () =>
      gzipSync(
        Buffer.concat([Buffer.from(`why;DEVICE ID\r\na;${IDS[0]}\r\n;\r\nb;${IDS[1]}\r\nc;`), ZHANG_SAN_IN_GBK]),
      ),
    ["--encoding", "gbk"],
  ],
])("decides by a list from %s", async (_, content, flags) => {
  const { load, decisions } = project({ list: await content() });

  expect(await load("list", ...flags)).toMatchObject({
    code: 0,
    stdout: '3 rows: 3 values put on "blocked", 0 refused.\n',
  });
  expect(await decisions()).toEqual(["decline", "decline", "decline", "approve"]);
});

it("names each bad row, loads the rest, and can take off what it shows", async () => {
  const many = Array.from({ length: 1001 }, (_, n) => `D${n}`);
  const { load, show } = project({
    "list.csv": ["device_id", "1.23457E+18", "x".repeat(1001), ...many, "D1"].join("\n"),
    "gone.csv": ["device_id", ...many.slice(1), "never on it"].join("\n"),
  });

  const loaded = await load("list.csv", "--json");

  expect(loaded.code).toBe(1);
  expect(JSON.parse(loaded.stdout)).toMatchObject({ rows: 1004, changed: 1001, problems: [{ line: 2 }, { line: 3 }] });
  expect(jsonLines(await show()).map(({ value }) => value)).toEqual(many.toSorted());
  expect((await load("gone.csv", "--remove")).stdout).toContain("1,000 values taken off");
  expect(await show()).toBe('{"value":"D0"}\n');
});

it("refuses a misspelt list or column, and stores nothing", async () => {
  const { load, show } = project({ "list.csv": "device_id\nD1" });

  expect((await load("list.csv", "--list", "bloked")).stderr).toMatch(/no subgraph has a list "bloked".*blocked/is);
  expect((await load("list.csv", "--column", "devise")).stderr).toContain('no column "devise", which --column names');
  expect(await show()).toBe("");
});

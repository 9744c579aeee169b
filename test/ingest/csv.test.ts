import { gzipSync } from "node:zlib";
import { Command } from "commander";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { addRowOptions } from "../../src/cli/file-options.js";
import { sha256 } from "../../src/core/hash.js";
import { fields, NUMBER, read, refusal, TEXT } from "./support.js";

const CLEAN = `order_id,amount,created_at
007,1234.5,2026-03-14T10:15:00Z
1234567890123456789,0.25,2026-03-04T00:00:00Z
订单三,-3,2026-12-31T23:59:59Z
`;
const ORDERS = [
  { order_id: "007", amount: 1234.5, created_at: "2026-03-14T10:15:00Z" },
  { order_id: "1234567890123456789", amount: 0.25, created_at: "2026-03-04T00:00:00Z" },
  { order_id: "订单三", amount: -3, created_at: "2026-12-31T23:59:59Z" },
];
const GERMAN = CLEAN.replaceAll(",", ";").replaceAll(".", ",").replace("1234,5", "1.234,50");

describe("a CSV file", () => {
  it.each<[string, string | Uint8Array]>([
    ["nothing unusual", CLEAN],
    ["semicolons and decimal commas", GERMAN],
    ["tabs", CLEAN.replaceAll(",", "\t")],
    ["a byte-order mark", `\uFEFF${CLEAN}`],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["no last line end", CLEAN.trimEnd()],
    ["a title above the header", `"Orders, March\n\n${CLEAN}`],
    ["a sep= line", `sep=;\n${GERMAN}`],
    ["empty rows", CLEAN.replaceAll("\n", "\n\n,,\n")],
    ["other letter case and spaces in the header", CLEAN.replace(/.*/, " Order ID ,AMOUNT,createdAt")],
    ["every cell quoted", CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ["a delimiter after each row", CLEAN.replaceAll("Z\n", "Z,\n")],
    ["ids guarded as formulas", CLEAN.replace("007", '="007"')],
    ["days first", CLEAN.replace(/(\d{4})-(\d\d)-(\d\d)T(.{8})Z/g, "$3.$2.$1 $4")],
    ["months first", CLEAN.replace(/(\d{4})-(\d\d)-(\d\d)T(.{8})Z/g, "$2/$3/$1 $4")],
    ["invisible marks round names and cells", CLEAN.replace(/[^,\n]+/g, "\u202a$&\u202c\u200b")],
    ["gzip", gzipSync(CLEAN)],
  ])("with %s gives the same rows", async (_, content) => {
    expect((await read(content)).results).toEqual(ORDERS);
  });

  it("gives back any text that was quoted, on the line where its row starts", async () => {
    const text = fc.string({ unit: fc.constantFrom("a", "中", '"', ",", ";", "\n", " ") }).map((inner) => `<${inner}>`);
    const property = fc.asyncProperty(fc.array(text, { minLength: 1 }), async (notes) => {
      const lines = notes.map((note) => `1,2,"${note.replaceAll('"', '""')}",3,4,5\n`);
      const { rows } = await read(`a,b,note,c,d,e\n${lines.join("")}`, { schema: fields({ note: TEXT }) });
      const lineOf = (at: number) => lines.slice(0, at).join("").split("\n").length + 1;
      expect(rows).toEqual(notes.map((note, at) => ({ line: lineOf(at), input: { note } })));
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it("keeps characters, line ends and quoted cells whole across the chunks of a long file", async () => {
    const { rows, progress } = await read(`order_id,amount\r\n${'"订单\r\n号码",1\r\n'.repeat(20_000)}`);
    const input = { order_id: "订单\n号码", amount: 1 };
    expect(rows).toEqual(Array.from({ length: 20_000 }, (_, at) => ({ line: 2 + 2 * at, input })));
    expect(progress()).toBe(1);
  });

  it("says what it skipped, and is known by the hash of its bytes", async () => {
    const content = "March\norder_id,remark\nA,x\n";
    expect(await read(content)).toMatchObject({
      warnings: ['The header is on line 2. Skipped the row above it ("March").', 'Columns left out: "remark".'],
      fileHash: sha256(content),
    });
  });

  it("fills nested fields from dotted names, through references", async () => {
    const schema = {
      ...fields({ card: { $ref: "#/definitions/card" } }),
      definitions: { card: fields({ limit: NUMBER, bin: TEXT }) },
    };
    expect((await read("card.limit,Card.BIN\n5,012\n", { schema })).results).toEqual([
      { card: { limit: 5, bin: "012" } },
    ]);
  });

  it("takes a cell that is a column's name for data", async () => {
    const { results } = await read("type,user\nuser,user\n", { schema: { type: "object" } });
    expect(results).toEqual([{ type: "user", user: "user" }]);
  });

  it("takes every column as text when the schema lists none", async () => {
    const { results } = await read("a,__proto__.b\n01,x\n", { schema: { type: "object" } });
    expect(JSON.stringify(results)).toBe('[{"a":"01","__proto__":{"b":"x"}}]');
  });
});

describe("a bad row", () => {
  it.each([
    ["B,abc,", '"abc" in column "amount" is not a number'],
    ["B,1", "has 2 cells, and the header has 3"],
    ["B,1,5,2026-01-01", "has 4 cells, and the header has 3"],
    ['"B,1,', "has a stray or unclosed quote"],
    ["order_id,amount,created_at", "repeats the header"],
    ["Order ID,AMOUNT,Created At", "repeats the header"],
    ["Total,3,", "holds totals"],
    ["1.23457E+18,1,", "last digits a spreadsheet has dropped"],
    ["#N/A,1,", "is a spreadsheet's error"],
    [`${"x".repeat(1_100_000)},1,`, "is longer than 1048576 characters"],
  ])("is reported with its line, and the rest go on (%#)", async (row, message) => {
    const { results } = await read(`order_id,amount,created_at\nA,1,\n\n${row}\n"C",2,\n`);
    expect(results).toEqual([
      { order_id: "A", amount: 1 },
      expect.stringMatching(new RegExp(`^Line 4: .*${message}`)),
      { order_id: "C", amount: 2 },
    ]);
  });
});

describe("a bad file", () => {
  it.each<[string, string | Uint8Array, RegExp]>([
    ["that is empty", "\n\n", /is empty/],
    ["without a required column", "ordr,amount\nA,1\n", /no column for "order_id".*Did you mean "ordr".*--map/],
    ["with a column twice", "order_id,Order ID\nA,B\n", /"order_id" twice/],
    ["with a second table in another order", "order_id,user\nA,U\nUser,Order ID\nV,B\n", /line 3: a second header/],
    [
      "with a second table that is wider",
      "order_id,user,ip\nA,U,I\nday,amount,order_id,user,ip\n1,2,B,V,I\n",
      /line 3: a second header/,
    ],
    ["that is cut short", gzipSync(CLEAN).subarray(0, 60), /cannot be read to its end/],
    ["that is an old workbook", Buffer.from("d0cf11e0a1b11ae1", "hex"), /old \.xls/],
  ])("%s is refused before any row", async (_, content, message) => {
    expect(await refusal(content)).toMatch(message);
  });

  it.each([
    ["gbk", Buffer.from("order_id\n\xb6\xa9\xb5\xa5\n", "latin1"), "订单"],
    ["windows-1252", Buffer.from("order_id\n\x80\xe9\n", "latin1"), "€é"],
    ["utf-16le", Buffer.from("\uFEFForder_id\n订单\n", "utf16le"), "订单"],
  ])("in %s is read once --encoding names it", async (encoding, content, id) => {
    expect(await refusal(content)).toContain("--encoding");
    expect((await read(content, { encoding })).results).toEqual([{ order_id: id }]);
  });
});

it("takes the flags under the names that openRows reads", async () => {
  const flags = "--encoding utf8 --delimiter tab --decimal , --date-order dmy --timezone +08:00".split(" ");
  const options = addRowOptions(new Command()).parse(flags, { from: "user" }).opts();
  expect((await read("order_id\tamount\tcreated_at\nA\t1.234\t03/04/2026 08:00\n", options)).results).toEqual([
    { order_id: "A", amount: 1234, created_at: "2026-04-03T00:00:00Z" },
  ]);
});

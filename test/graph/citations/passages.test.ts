import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { passagesOf, readPassages } from "../../../src/graph/citations/passages.js";
import { tempFolder } from "../../support/temp.js";

async function read(name: string, content: string | Uint8Array) {
  const dir = tempFolder({ [name]: content });
  return (await readPassages(join(dir, name), name, dir)).map(({ article, text }) => [article, text]);
}

it("finds English articles, and takes no wrapped reference for one", async () => {
  const text = `CHAPTER I\nGENERAL PROVISIONS\nArticle 1\nA firm shall keep its records for five years, in the manner that is laid down in
Article 9. It shall apply\nArticle 13(1) too.\n\nArticle 2a - Refunds\nNone.\nANNEX I\nArticle 7\nA table.`;
  expect(await read("law.txt", text)).toEqual([
    [
      "Article 1",
      "A firm shall keep its records for five years, in the manner that is laid down in Article 9. It shall apply Article 13(1) too.",
    ],
    ["Article 2a", "Refunds None."],
    ["ANNEX I", "Article 7 A table."],
  ]);
});

it("finds Chinese articles, and joins their lines without a space", async () => {
  const text =
    "第一章　总则\n第一条　商家应当保存交易记录，并且按照国家有关规定及时获取本办法\n第四十条规定的名单。\n第十二条之一不得退款。";
  expect(await read("办法.txt", `\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual([
    ["第一条", "商家应当保存交易记录，并且按照国家有关规定及时获取本办法第四十条规定的名单。"],
    ["第十二条之一", "不得退款。"],
  ]);
});

it("takes numbered lines for headings only where there are no articles", async () => {
  expect(await read("a.txt", "1. Refunds\nWithin 30 days.\n二、退货\n七天。")).toEqual([
    ["1. Refunds", "Within 30 days."],
    ["二、退货", "七天。"],
  ]);
  expect(await read("a.txt", "Article 1\n1. Refunds\nWithin 30 days.")).toEqual([
    ["Article 1", "1. Refunds Within 30 days."],
  ]);
});

it("reads Markdown's headings, but none in front matter or code", async () => {
  const text =
    "---\ntitle: x\n---\n## Refunds ##\nSee **the** [form](http://x.example).\n```\n# not one\n```\n\nReturns\n---\nFree.";
  expect(await read("a.MD", text)).toEqual([
    ["Refunds", "See the form. # not one"],
    ["Returns", "Free."],
  ]);
});

it("loses no text, keeps passages short, and cites the page on which each starts", () => {
  const word = fc.constantFrom("refund ", "kept. ", "退款", "。", "x".repeat(700), "😀".repeat(200), "3. ", "; ");
  const property = fc.property(fc.array(fc.array(word, { maxLength: 30 }), { maxLength: 12 }), (pages) => {
    const lines = pages.map((words, at) => ({ text: words.join(""), page: at + 1 }));
    const squeezed = (all: { text: string }[]) => all.map(({ text }) => text.replaceAll(" ", "")).join("");
    const passages = passagesOf(lines, "a.pdf");
    expect(squeezed(passages)).toBe(squeezed(lines));
    for (const [at, { text, page = 0 }] of passages.entries()) {
      const offset = squeezed(passages.slice(0, at)).length;
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(600);
      expect(squeezed(lines.slice(0, page - 1)).length).toBeLessThanOrEqual(offset);
      expect(squeezed(lines.slice(0, page)).length).toBeGreaterThan(offset);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it.each([
  ["a.txt", " \n", "holds no text"],
  ["a.docx", "text", "is not a .pdf, .md or .txt file"],
  ["a.txt", Buffer.from([0xb5, 0xda, 0xd2, 0xbb]), "is not UTF-8"],
  ["a.txt", Buffer.from("Article 1", "utf16le"), "is not UTF-8"],
])("refuses %s that it cannot read rightly: %#", async (name, content, words) => {
  await expect(read(name, content)).rejects.toThrow(words);
});

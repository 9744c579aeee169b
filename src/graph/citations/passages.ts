import { statSync } from "node:fs";
import { extname } from "node:path";
import { TroikaError } from "../../core/errors.js";
import { clip } from "../../core/printable.js";
import { readText } from "../../project/text-file.js";
import type { Passage } from "./citation.js";
import { headingOf, type Line, markdownLines } from "./headings.js";
import { readPdfLines } from "./pdf.js";

/** About 128 tokens of English or Chinese, which is the length that Sentence-BERT models learn on. */
const MAX_PASSAGE_BYTES = 600;
/** A shorter passage takes in the next paragraph too. */
const MIN_PASSAGE_BYTES = 150;
const MAX_LABEL_LENGTH = 80;
const MAX_PASSAGES = 20_000;
const MAX_PDF_MB = 50;

const HAN = /[\p{Script=Han}\u3000-\u303f\uff00-\uffef]/u;
const SENTENCE = /.*?(?:[。；！？;][”’）)]?|(?<!(?:^|\s)\d{1,2})[.!?][”’"')]?(?= )|$) ?/gsu;

interface Section {
  article?: string;
  /** It stands under a heading that may have no text of its own, such as a chapter's. */
  isDivision: boolean;
  lines: Line[];
}

const bytesOf = (text: string) => Buffer.byteLength(text);

function sectionsOf(lines: Line[]): Section[] {
  const headings = lines.map(({ text }, at) => headingOf(text, lines[at - 1]?.text ?? ""));
  const trustsNumbers = !lines.some(({ isMarked }, at) => isMarked || headings[at]?.kind === "article");
  const sections: Section[] = [{ isDivision: true, lines: [] }];
  let inAnnex = false;
  for (const [at, line] of lines.entries()) {
    const heading = headings[at];
    // An annex lists and quotes articles. Its own label stands until the text starts anew, as after a table of contents.
    if (heading)
      inAnnex =
        heading.kind === "annex" || (inAnnex && heading.kind !== "division" && !/\D[1一]\D?$/.test(heading.label));
    const isHeading = heading && (heading.kind === "numbered" ? trustsNumbers : !inAnnex || heading.kind === "annex");
    if (line.isMarked) sections.push({ article: clip(line.text, MAX_LABEL_LENGTH), isDivision: false, lines: [] });
    else if (!isHeading) sections.at(-1)?.lines.push(line);
    else {
      const isDivision = heading.kind === "division";
      sections.push({ article: heading.label, isDivision, lines: [{ ...line, text: heading.rest }] });
    }
  }
  return sections;
}

/** Cuts a text that has no sentence end between words, or else between characters. */
function* piecesOf(sentence: string): Generator<string> {
  if (bytesOf(sentence) <= MAX_PASSAGE_BYTES) yield sentence;
  else yield* sentence.match(/[^ ]{1,40} ?| /gu) ?? [];
}

/** A paragraph's lines as one text, in pieces, each with the page on which it starts. */
function* paragraphPieces(lines: Line[]): Generator<Line> {
  let length = 0;
  const parts = lines.map(({ text, page }, at) => {
    const next = lines[at + 1]?.text[0];
    // Chinese has no spaces, so a line's end adds none.
    const joins = next !== undefined && (HAN.test(text.at(-1) ?? "") || HAN.test(next) || /\p{L}-$/u.test(text));
    const part = joins ? text.replace(/\u00ad$/, "") : `${text} `.replace(/\u00ad $/, "");
    length += part.length;
    return { part, page, end: length };
  });
  let [offset, line] = [0, 0];
  for (const [sentence] of parts
    .map(({ part }) => part)
    .join("")
    .matchAll(SENTENCE)) {
    for (const text of piecesOf(sentence)) {
      while (offset >= (parts[line]?.end ?? Number.POSITIVE_INFINITY)) line++;
      if (text) yield { text, page: parts[line]?.page };
      offset += text.length;
    }
  }
}

function cut({ article, isDivision, lines }: Section, document: string): Passage[] {
  const paragraphs: Line[][] = [[]];
  for (const line of lines) {
    if (line.text) paragraphs.at(-1)?.push(line);
    else paragraphs.push([]);
  }
  const passages: Passage[] = [];
  for (const paragraph of paragraphs) {
    let isFirst = true;
    for (const { text, page } of paragraphPieces(paragraph)) {
      const open = passages.at(-1);
      const size = bytesOf(open?.text ?? "");
      if (open && size + bytesOf(text) <= MAX_PASSAGE_BYTES && !(isFirst && size >= MIN_PASSAGE_BYTES))
        open.text += text;
      else passages.push({ document, ...(page && { page }), ...(article && { article }), text });
      isFirst = false;
    }
  }
  for (const passage of passages) passage.text = passage.text.trim();
  const [only, other] = passages;
  // A chapter's title resembles many rules, and grounds none.
  const isTitle =
    isDivision && article && only && !other && bytesOf(only.text) < MIN_PASSAGE_BYTES && !/[.。]/.test(only.text);
  return isTitle ? [] : passages;
}

export function passagesOf(lines: Line[], document: string): Passage[] {
  const tidy = lines.map((line) => ({
    ...line,
    text: line.text
      .normalize()
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  }));
  return sectionsOf(tidy).flatMap((section) => cut(section, document));
}

async function linesIn(path: string, name: string, dir: string): Promise<Line[] | undefined> {
  const extension = extname(name).toLowerCase();
  if ([".md", ".markdown"].includes(extension)) return markdownLines(readText(path, name));
  if ([".txt", ".text", ""].includes(extension))
    return readText(path, name)
      .split("\n")
      .map((text) => ({ text }));
  return extension === ".pdf" ? readPdfLines(path, name, dir) : undefined;
}

/** Cuts a PDF, Markdown or text file into passages. `name` is what they cite, and `dir` is the project's folder. */
export async function readPassages(path: string, name: string, dir: string): Promise<Passage[]> {
  const refuse = (what: string, hint: string) => new TroikaError("BAD_FILE", { message: `"${name}" ${what}.`, hint });
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw refuse(stats ? "is not a file" : "does not exist", "Check its path.");
  if (stats.size > MAX_PDF_MB * 2 ** 20)
    throw refuse(`is larger than ${MAX_PDF_MB} MB`, "Split it into several files.");
  const lines = await linesIn(path, name, dir);
  if (!lines) throw refuse("is not a .pdf, .md or .txt file", "Export it as one of those.");
  if (lines.some(({ text, page }) => !page && text.includes("\0")))
    throw refuse("is not UTF-8 text, or holds a NUL character", "Save it as plain UTF-8.");
  const passages = passagesOf(lines, name);
  if (passages.length === 0) throw refuse("holds no text", "A scanned document needs OCR first.");
  if (passages.length > MAX_PASSAGES) throw refuse(`has over ${MAX_PASSAGES} passages`, "Split it into several files.");
  return passages;
}

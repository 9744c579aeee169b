import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, TroikaError } from "../../core/errors.js";
import { findPeer } from "../../core/peers.js";
import { headingOf, type Line } from "./headings.js";

const MAX_PAGES = 2000;

/** What is used of pdfjs-dist, whose own types are not installed. */
interface PdfJs {
  getDocument(source: object): { promise: Promise<PdfDocument>; destroy(): Promise<void> };
}
interface PdfDocument {
  numPages: number;
  getPage(page: number): Promise<{ getTextContent(): Promise<{ items: TextItem[] }>; cleanup(): void }>;
}
type TextItem = { str: string; hasEOL: boolean; transform: number[] };
type PlacedLine = Line & { height: number };

function linesOf(items: TextItem[], page: number): PlacedLine[] {
  const lines: PlacedLine[] = [];
  let open: PlacedLine | undefined;
  for (const { str, hasEOL, transform } of items) {
    if (open) open.text += str;
    else if (str.trim()) {
      open = { text: str, page, height: Math.round(transform[5] ?? 0) };
      lines.push(open);
    }
    if (hasEOL) open = undefined;
  }
  return lines;
}

/** A header or footer has the same words at the same height on many pages. Odd and even pages may each have their own. */
function withoutRunningLines(lines: PlacedLine[], pageCount: number): Line[] {
  const keyOf = ({ text, height }: PlacedLine) => `${height} ${text.replace(/[\d\s]/g, "")}`;
  const pages = new Map<string, Set<Line["page"]>>();
  for (const line of lines) pages.set(keyOf(line), (pages.get(keyOf(line)) ?? new Set()).add(line.page));
  const isRunning = (line: PlacedLine) => (pages.get(keyOf(line))?.size ?? 0) >= Math.max(3, pageCount / 3);
  return lines.filter((line) => !isRunning(line) || headingOf(line.text, "")?.kind === "article");
}

export async function readPdfLines(path: string, name: string, dir: string): Promise<Line[]> {
  const refuse = (what: string, hint: string) => new TroikaError("BAD_FILE", { message: `"${name}" ${what}`, hint });
  const pdfjs: PdfJs = await import(pathToFileURL(findPeer("pdfjs-dist", "/legacy/build/pdf.mjs", dir)).href);
  // Without the character maps, the text of many Chinese PDFs comes out empty.
  const cMapUrl = `${dirname(findPeer("pdfjs-dist", "/package.json", dir))}/cmaps/`;
  const data = new Uint8Array(readFileSync(path));
  const task = pdfjs.getDocument({ data, cMapUrl, verbosity: 0, isEvalSupported: false });
  try {
    const document = await task.promise;
    if (document.numPages > MAX_PAGES)
      throw refuse(`has more than ${MAX_PAGES} pages.`, "Split it into several files.");
    const pages: PlacedLine[][] = [];
    for (let number = 1; number <= document.numPages; number++) {
      const page = await document.getPage(number);
      pages.push(linesOf((await page.getTextContent()).items, number));
      page.cleanup();
    }
    return withoutRunningLines(pages.flat(), document.numPages);
  } catch (error) {
    if (error instanceof TroikaError) throw error;
    throw refuse(`cannot be read as a PDF: ${messageOf(error)}`, "Give a copy that is whole, and has no password.");
  } finally {
    await task.destroy();
  }
}

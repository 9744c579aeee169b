/** An empty one ends a paragraph. */
export interface Line {
  text: string;
  page?: number;
  /** Markup makes it a heading. */
  isMarked?: boolean;
}

interface Heading {
  /** `numbered` is a weak sign, as in "4. Refunds": within an article that would be an item of a list. */
  kind: "article" | "division" | "annex" | "numbered";
  label: string;
  /** What follows the label on its line. */
  rest: string;
}

const HAN_NUMBER = "[〇零一二两三四五六七八九十百千\\d０-９]+";
/** A capital or a mark follows the number, so "Article 9 of Directive" and "Article 13(1)" are only references. */
const TITLE = String.raw`(?:\.?$|(?:\s*[.:–—-]\s+|\s*[–—]|\s+(?=\p{Lu}|\(\p{Lu}))(?!Article\b)(.*))`;
const ENGLISH_NUMBER = String.raw`(?:\d+[a-z]?(?:\.\d+)*|[IVXLC]+)`;
const english = (words: string, number = ENGLISH_NUMBER) => new RegExp(`^((?:${words}) ?${number})${TITLE}`, "u");

const FORMS: [Heading["kind"], RegExp][] = [
  ["article", english("Article|ARTICLE|Art\\.|Clause|CLAUSE|§")],
  ["article", new RegExp(`^(第 ?${HAN_NUMBER} ?[条條](?:之${HAN_NUMBER})?)[\\s：:]*(.*)`, "u")],
  ["annex", english("Annex|ANNEX|Appendix|APPENDIX|Schedule|SCHEDULE", `(?:${ENGLISH_NUMBER}|[A-Z])`)],
  ["annex", new RegExp(`^(附[件录錄] ?(?:${HAN_NUMBER})?)(?:$|[\\s：:]+(.*))`, "u")],
  ["division", english("Chapter|CHAPTER|Section|SECTION|Sec\\.|SEC\\.|Part|PART|Title|TITLE")],
  ["division", new RegExp(`^(第 ?${HAN_NUMBER} ?[章节節编編])\\s*(.*)`, "u")],
  ["numbered", /^(\d{1,2}(?:\.\d+)*\.? \p{Lu}[^.;:,]{0,60})$/u],
  ["numbered", /^([一二三四五六七八九十]+、[^。；，;,]{1,30})$/u],
];

/** A line shorter than this ended because its writer ended it, not because the page did. */
const FULL_LINE_BYTES = 60;

const breaksOff = (line: string) => Buffer.byteLength(line) >= FULL_LINE_BYTES && /[\p{Ll}\p{Lo},，、》]$/u.test(line);

/** A wrapped sentence can put a reference to an article at the start of a line, so the line before has a say. */
export function headingOf(text: string, before: string): Heading | undefined {
  for (const [kind, form] of FORMS) {
    const [, label, rest = ""] = form.exec(text) ?? [];
    if (label === undefined) continue;
    const standsApart =
      kind !== "numbered" && (text === label || (label.startsWith("第") && /\s/.test(text[label.length] ?? "")));
    return standsApart || !breaksOff(before) ? { kind, label, rest } : undefined;
  }
  return undefined;
}

/** The lines of Markdown without the marks of headings, emphasis, quotes and links. */
export function markdownLines(source: string): Line[] {
  const lines: Line[] = [];
  let inFence = false;
  for (const written of source.replace(/^---\n(?=\w+:).*?\n---\n/s, "").split("\n")) {
    const text = written.trim().replace(/^(?:> ?)+|\*\*|!?\[([^[\]]*)\]\([^()]*\)/g, "$1");
    const last = lines.at(-1);
    if (/^(?:```|~~~)/.test(text)) inFence = !inFence;
    else if (inFence) lines.push({ text: written });
    else if (/^#{1,6}\s/.test(text)) lines.push({ text: text.replace(/^#+|\s#+$/g, ""), isMarked: true });
    else if (!/^(?:={3,}|-{3,})$/.test(text)) lines.push({ text });
    else if (last?.text && !lines.at(-2)?.text) last.isMarked = true;
    else lines.push({ text: "" });
  }
  return lines;
}

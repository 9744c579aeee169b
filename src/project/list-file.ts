import { TroikaError } from "../core/errors.js";
import { lazy } from "../core/lazy.js";
import {
  CONTROL_CHARACTER,
  ROUNDED_ID,
  SPREADSHEET_ERROR,
  trimBlanks,
  withoutTextFormula,
} from "../core/spreadsheet.js";
import { ProjectError } from "./errors.js";
import { readGzippedText, readText } from "./text-file.js";
import type { DataFile } from "./yaml.js";

const MAX_LIST_MB = 32;
const MAX_HEADING_LINES = 3;
/** With no space, as in #1001, it is a value. */
const COMMENT = /^\s*#(?:\s|$)/;

const BY_COMMAND = "For a table, or another encoding, declare the list as [] and use `troika lists load`.";
/** An id, an address or a short code such as CN, as opposed to words. */
const CODE = /[\d@]|\w\.\w|^[A-Z]{2,3}$/;

/** Each is far likelier a slip than a value, with what to say of it. */
const SLIPS: { pattern: RegExp; message: string; hint: string; isOfText?: true }[] = [
  {
    pattern: ROUNDED_ID,
    message: "This is a number that a spreadsheet has rounded.",
    hint: "Export the column again, as text.",
  },
  {
    pattern: SPREADSHEET_ERROR,
    message: "This is a spreadsheet's error.",
    hint: "Mend the formula, or remove the line.",
  },
  {
    pattern: /^```|^[-*•]\s|^[“‘].*[”’]$/,
    message: "This line has a fence, a bullet or curly quotes.",
    hint: "Keep one bare value a line.",
  },
  {
    pattern: CONTROL_CHARACTER,
    message: "This line holds a control character.",
    hint: "Save the file as plain UTF-8 text.",
  },
  {
    pattern: /\S\s+#\s/,
    message: "This line seems to end in a comment.",
    hint: "Give the comment a line of its own.",
  },
  {
    pattern: /[,;，；、]|^".*"$/,
    isOfText: true,
    message: "This line looks like CSV.",
    hint: "Keep one bare value a line, or name the file .csv and quote the value.",
  },
];

/** A text or one-column CSV file as an array of strings. A value that was misread would silently never match. */
export function readList(file: string, name: string): DataFile {
  const plainName = name.replace(/\.gz$/i, "");
  if (/\.(?:json|ya?ml|xlsx?|tar|tgz|zip)$/i.test(plainName))
    throw new TroikaError("BAD_FILE", {
      message: `"${name}" cannot be a list.`,
      hint: `Give a text or one-column CSV file, with one value a line. ${BY_COMMAND}`,
    });
  const fault = (line: number, message: string, hint: string) =>
    new ProjectError([{ file: name, line, column: 1, path: "", message, hint }]);
  const isCsv = /\.[ct]sv$/i.test(plainName);
  const read = plainName === name ? readText : readGzippedText;
  const values: string[] = [];
  const lines: number[] = [];

  for (const [index, text] of read(file, name, MAX_LIST_MB).split("\n").entries()) {
    const line = index + 1;
    if (isCsv && line === 1 && /^"?sep=.?"?$/i.test(text)) continue;
    if (COMMENT.test(text)) continue;
    const cells = isCsv ? cellsIn(withoutTextFormula(text.trim())) : text.split("\t");
    if (cells === undefined)
      throw fault(line, "This line's quotes are not valid CSV.", 'Keep a value on one line, and write a quote as "".');
    const [value, ...others] = cells.map((cell) => withoutTextFormula(trimBlanks(cell))).filter(Boolean);
    if (value === undefined) continue;
    if (others.length > 0)
      throw fault(line, "This line has more than one column.", `In CSV, quote a value with , or ;. ${BY_COMMAND}`);
    const slip = SLIPS.find(({ pattern, isOfText }) => !(isOfText && isCsv) && pattern.test(value));
    if (slip) throw fault(line, slip.message, slip.hint);
    values.push(value);
    lines.push(line);
  }
  if (startsWithHeading(values))
    throw fault(
      lines[0] ?? 1,
      "This line looks like a title or a column's name, and would be a value.",
      'Remove it, or start it with "# ". If it is a value, move it to the end.',
    );
  return { data: values, locate: ([index]) => ({ file: name, line: lines[Number(index)] ?? 1, column: 1 }) };
}

/** Words above nothing but codes. In a list of words, a heading cannot be told from a value. */
function startsWithHeading(values: string[]): boolean {
  const firstCode = values.findIndex((value) => CODE.test(value));
  return firstCode > 0 && firstCode <= MAX_HEADING_LINES && values.slice(firstCode).every((value) => CODE.test(value));
}

const csv = lazy<typeof import("csv-parse/sync")>("csv-parse/sync");
const DELIMITERS = [",", ";", "\t", "，", "；", "、"];

function cellsIn(line: string): string[] | undefined {
  // A parser costs far more to set up than these lines, which are nearly all, cost to read.
  if (!/[",;\t，；、]/.test(line)) return [line];
  if (/^"[^"]*"$/.test(line)) return [line.slice(1, -1)];
  const { CsvError, parse } = csv();
  try {
    return parse(line.trim(), { delimiter: DELIMITERS })[0] ?? [];
  } catch (error) {
    if (error instanceof CsvError) return undefined;
    throw error;
  }
}

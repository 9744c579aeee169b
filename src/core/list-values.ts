import { clip } from "./printable.js";
import { CONTROL_CHARACTER, ROUNDED_ID, SPREADSHEET_ERROR, TOTALS_LABEL } from "./spreadsheet.js";

export const SEPARATOR = /[,;，；、]/;

/** Each is far likelier a slip than a value, and would silently never match. */
const SLIPS: { pattern: RegExp; message: string; hint: string }[] = [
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
    pattern: /^```|^[-*•]\s|^[“‘].*[”’]$|^[^"]*"$/,
    message: "This line has a fence, a bullet, curly quotes or a stray quote.",
    hint: "Keep one bare value a line.",
  },
  {
    pattern: new RegExp(`${CONTROL_CHARACTER.source}|\\p{Cs}`, "u"),
    message: "This line holds a control character, or a broken one.",
    hint: "Save the file as plain UTF-8 text.",
  },
  {
    pattern: /[\t\n\r]|^\[\s*".*"\s*\]$|^\[[\d\s,]*\]$|^\{\s*".*\}$/,
    message: "This is several values in one.",
    hint: "Give each a line of its own.",
  },
  {
    pattern: /\S\s+#\s/,
    message: "This line seems to end in a comment.",
    hint: "Give the comment a line of its own.",
  },
  {
    pattern: TOTALS_LABEL,
    message: "This is the label of a row of totals.",
    hint: "Remove the line.",
  },
];

export const slipIn = (value: string): { message: string; hint: string } | undefined =>
  SLIPS.find(({ pattern }) => pattern.test(value));

const NAMES = "id|ip|bin|sku|url|e-?mail|name|code|value|number|country|domain|address|phone|user|device|card";
const COLUMN_NAME = new RegExp(`^(?:[a-z]+[ _-]|card\\.)?(?:${NAMES})s?$`, "i");
const OTHER_COLUMN_NAME = /^[A-Za-z][a-z]+I[Dd]$|^\p{Script=Han}{0,6}(?:号|名单|编码|地址|邮箱|ID)$/u;
const COUNTRY_CODE = /^[A-Z]{2}$/;
const TITLE = /\s|\p{Script=Han}/u;
const MAX_TITLE_LINES = 2;

/** The place of a column's name among a list's first values, with nothing but a title above it, or else -1. */
export function headingAmong(values: string[]): number {
  for (const [at, value] of values.slice(0, MAX_TITLE_LINES + 1).entries()) {
    const isIndonesia = value === "ID" && COUNTRY_CODE.test(values[at + 1] ?? value);
    if ((COLUMN_NAME.test(value) || OTHER_COLUMN_NAME.test(value)) && !isIndonesia) return at;
    if (!TITLE.test(value)) break;
  }
  return -1;
}

/** Ids, addresses and codes, which a heading above them does not resemble. */
const FORMS = [/^\S*\d\S*$/, /^[\d+(][\d ()+-]*$/, /^\S+@\S+$/, /^\S+\.[a-z]+$/, /^[A-Z]{2,3}$/];
const VALUES_COMPARED = 20;

/** A doubt about a first value that is words, above values that share another form. It may still be a value. */
export function doubtAbout(values: string[]): string | undefined {
  const [first = ""] = values;
  const from = Math.min(MAX_TITLE_LINES + 1, values.length - 1);
  const below = values.slice(from, from + VALUES_COMPARED);
  const isUnlike = FORMS.some((form) => !form.test(first) && below.every((value) => form.test(value)));
  if (from < 1 || !isUnlike || !/\p{L}/u.test(first)) return undefined;
  return `"${clip(first, 60)}" is unlike the values below it, and is taken as one of them.`;
}

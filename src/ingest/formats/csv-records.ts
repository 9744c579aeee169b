import { parse } from "csv-parse/sync";
import { trimBlanks, withoutTextFormula } from "../../core/spreadsheet.js";
import { type Cell, type CellRow, MAX_ROW_CHARS, type RawRow, RowFault, tooLong } from "./table.js";

const MAX_ROW_LINES = 1000;

/**
 * Turns lines into rows. Where a row ends is decided here and not by csv-parse, which cannot go back after a
 * stray quote and would lose every row up to the next one. It reads the cells of every row that has a quote. The others
 * are only split, which takes 0.5 µs for ten cells, against its 2.7.
 */
export class CsvRecords {
  readonly #delimiter: string;
  readonly #width: number;
  readonly #complete: RegExp;
  readonly #endsInQuotes: RegExp;
  #pending: string[] = [];
  #linesDone = 0;

  /** `width` is the number of cells in a row, or 0 while it is unknown. */
  constructor(delimiter: string, width: number) {
    this.#delimiter = delimiter;
    this.#width = width;
    const escaped = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const padding = `[^\\S${escaped}]*`;
    const opened = `${padding}"[^"]*(?:""[^"]*)*`;
    const cell = `(?:${opened}"${padding}|(?!${padding}")[^${escaped}]*)`;
    this.#complete = new RegExp(`^(?:${cell}${escaped})*${cell}$`);
    this.#endsInQuotes = new RegExp(`^(?:${cell}${escaped})*${opened}$`);
  }

  /** The rows that these lines finish, empty ones included. */
  read(more: string[], isLast: boolean): RawRow[] {
    const lines = this.#pending.concat(more);
    const rows: RawRow[] = [];
    const quoted: { row: CellRow; text: string }[] = [];
    let index = 0;
    while (index < lines.length) {
      const text = lines[index] ?? "";
      const line = this.#linesDone + index + 1;
      let span = 1;
      if (text.length > MAX_ROW_CHARS) {
        rows.push({ line, fault: tooLong() });
      } else if (!text.includes('"')) {
        rows.push({ line, cells: text.split(this.#delimiter).map(toCell) });
      } else {
        const found = this.#span(lines, index);
        if (found === "unfinished" && !isLast) break;
        if (typeof found === "number") {
          span = found;
          const row = { line, cells: [] };
          rows.push(row);
          quoted.push({ row, text: lines.slice(index, index + span).join("\n") });
        } else {
          rows.push({ line, fault: strayQuote() });
        }
      }
      index += span;
    }
    this.#pending = lines.slice(index);
    this.#linesDone += index;

    // One call for the whole batch: setting the parser up costs more than parsing a row.
    const records = quoted.length > 0 ? this.#parse(quoted.map(({ text }) => text).join("\n")) : [];
    for (const [at, { row }] of quoted.entries()) row.cells = records[at]?.map(toCell) ?? [];
    return rows;
  }

  /** How many lines the row at `start` takes. */
  #span(lines: string[], start: number): number | "stray" | "unfinished" {
    const first = lines[start] ?? "";
    if (this.#complete.test(first)) return 1;
    if (!this.#endsInQuotes.test(first)) return "stray";
    let chars = first.length;
    for (let end = start + 1; end < lines.length; end++) {
      const continued = `"${lines[end]}`;
      chars += continued.length;
      if (chars > MAX_ROW_CHARS || end - start >= MAX_ROW_LINES) return "stray";
      if (this.#complete.test(continued)) {
        return this.#isOneRow(lines.slice(start, end + 1)) ? end + 1 - start : "stray";
      }
      if (!this.#endsInQuotes.test(continued)) return "stray";
    }
    return "unfinished";
  }

  /** Two stray quotes can pair up around rows that are each whole. That is valid CSV, but not what was meant. */
  #isOneRow(lines: string[]): boolean {
    if (this.#width === 0) return true;
    if ((this.#parse(lines.join("\n"))[0]?.length ?? 0) < this.#width) return false;
    // With two columns, one comma in a two-line text is enough to look like two rows.
    if (this.#width === 2 && lines.length === 2) return true;
    return !lines.every((line) => line.trim() === "" || line.split(this.#delimiter).length >= this.#width);
  }

  #parse(text: string): string[][] {
    const lenient = { relax_quotes: true, relax_column_count: true, trim: true };
    return parse(text, { delimiter: this.#delimiter, record_delimiter: "\n", ...lenient });
  }
}

const toCell = (raw: string): Cell => withoutTextFormula(trimBlanks(raw)) || undefined;

const strayQuote = (): RowFault =>
  new RowFault(
    "has a stray or unclosed quote",
    `Put the whole cell in quotes and double each quote inside it. A row may span up to ${MAX_ROW_LINES} lines.`,
  );

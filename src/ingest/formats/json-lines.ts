import { TroikaError } from "../../core/errors.js";
import { isObject, type JsonObject } from "../../core/json.js";
import { parseJson } from "../../core/parse-json.js";
import { foldName, noRows } from "./header.js";
import type { TextFile } from "./source.js";
import {
  type BrokenRow,
  badFile,
  type Cell,
  MAX_ROW_CHARS,
  quote,
  type RawRow,
  RowFault,
  type Table,
  tooLong,
} from "./table.js";

const MAX_KEYS = 10_000;
const HINT = "Write one JSON object on each line. For a JSON array, `jq -c '.[]'` does that.";

/** The columns are every key that any line has. The spellings of a name that is `expected` once are one column. */
export async function openJsonLines(file: TextFile, expected: string[]): Promise<Table> {
  const columns: string[] = [];
  const positions = new Map<string, number>();
  const place = (key: string) => {
    const folded = foldName(key);
    const isExpectedOnce = new Set(expected.filter((name) => foldName(name) === folded)).size === 1;
    const at = isExpectedOnce ? columns.findIndex((name) => foldName(name) === folded) : -1;
    return at === -1 ? columns.push(key) - 1 : at;
  };
  let hasObject = false;
  let broken: BrokenRow | undefined;
  for await (const rows of objects(file)) {
    for (const row of rows) {
      if ("fault" in row) broken ??= row;
      else {
        hasObject = true;
        for (const key of Object.keys(row.object)) if (!positions.has(key)) positions.set(key, place(key));
      }
    }
    if (positions.size > MAX_KEYS) {
      throw badFile(`${file.path} has more than ${MAX_KEYS} different keys.`, "Give the lines the same field names.");
    }
  }
  if (!hasObject) {
    if (broken === undefined) throw noRows(file.path);
    throw badFile(`${file.path} is not JSON Lines: line ${broken.line} ${broken.fault.message}.`, HINT);
  }

  const toRow = ({ line, object }: { line: number; object: JsonObject }): RawRow => {
    const cells: Cell[] = [];
    for (const [key, value] of Object.entries(object)) {
      const at = positions.get(key) ?? columns.length;
      if (cells[at])
        return { line, fault: new RowFault(`has ${quote(columns[at] ?? key)} twice, in two spellings`, "Remove one.") };
      cells[at] = { value };
    }
    return { line, cells };
  };
  return {
    format: "jsonl",
    columns,
    favoursPoint: true,
    warnings: [],
    progress: () => file.progress(),
    async *batches() {
      for await (const rows of objects(file)) {
        yield rows.map((row) => ("fault" in row ? row : toRow(row)));
      }
    },
  };
}

type ObjectRow = { line: number; object: JsonObject } | BrokenRow;

async function* objects(file: TextFile): AsyncGenerator<ObjectRow[]> {
  let line = 0;
  let isFirst = true;
  for await (const lines of file.lines()) {
    const rows: ObjectRow[] = [];
    for (const text of lines) {
      line++;
      // The last item of an array has no comma, and would pass for the file's only good line.
      if (text.trim() === "[" && isFirst) throw badFile(`${file.path} is a JSON array, not JSON Lines.`, HINT);
      isFirst &&= text.trim() === "";
      if (text.trim() !== "") rows.push(parseLine(text, line));
    }
    yield rows;
  }
}

function parseLine(text: string, line: number): ObjectRow {
  if (text.length > MAX_ROW_CHARS) return { line, fault: tooLong() };
  try {
    const object = parseJson(text, "keep_as_text");
    return isObject(object) ? { line, object } : { line, fault: new RowFault("is not a JSON object", HINT) };
  } catch (error) {
    if (!(error instanceof TroikaError)) throw error;
    return { line, fault: new RowFault(error.errors?.[0]?.message ?? error.message, HINT) };
  }
}

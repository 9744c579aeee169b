import { isMap, isScalar, LineCounter, parseDocument } from "yaml";
import { ExpressionError } from "../../graph/cel/expression.js";
import { readText } from "../../project/text-file.js";
import { badFile } from "../formats/table.js";
import { type ColumnUses, findColumnUses } from "./column-uses.js";

/** One `field: expression` of a map. */
export interface MapEntry extends ColumnUses {
  name: string;
  /** The file and line, for messages. */
  where: string;
}

const FORM_HINT = `Write one field on each line, and put single quotes around an expression that starts with a symbol or holds ": ", as in order_id: '"ORD" + pad_left(line, 8, "0")'.`;

export function loadMap(path: string): MapEntry[] {
  const text = readText(path, path);
  const lineCounter = new LineCounter();
  const at = (offset = 0) => `${path}, line ${lineCounter.linePos(offset).line}`;
  // In this schema every value is text, as an expression is.
  const { contents, errors, warnings } = parseDocument(text, { schema: "failsafe", lineCounter, prettyErrors: false });
  const [fault] = [...errors, ...warnings];
  if (fault) throw badFile(`${at(fault.pos[0])}: ${fault.message}.`, FORM_HINT);
  if (!isMap(contents)) throw badFile(`${path} holds no lines of the form "field: expression".`, FORM_HINT);

  return contents.items.map(({ key, value }) => {
    const where = at(key?.range[0]);
    // YAML takes the ! of `! bool(row.x)` for a tag, and drops it.
    if (!isScalar(key) || !isScalar(value) || value.tag)
      throw badFile(`${where}: this is not an expression.`, FORM_HINT);
    return { name: String(key.value), where, ...locating(where, () => findColumnUses(String(value.value))) };
  });
}

/** Gives a fault in an expression its place in the map. */
export function locating<T>(where: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    const isBareWord = error.message.startsWith("Unknown variable");
    const hint = `Write a column as row.name. Fixed text takes two pairs of quotes, since YAML removes one: '"web"'.`;
    throw badFile(`${where}: ${error.message}`, isBareWord ? hint : error.hint);
  }
}

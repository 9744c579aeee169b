import type { BulkInsert, ColumnType, KeyedSelect } from "../sql/bulk.js";
import type { SqlValue } from "../sql/sql.js";
import { ARRAY_TYPES, arrayOf } from "./arrays.js";

const unnest = (columns: Record<string, ColumnType>) =>
  `unnest(${Object.values(columns).map((type) => `CAST(? AS ${ARRAY_TYPES[type].name})`)})`;

export const arraysOf = (columns: Record<string, ColumnType>, rows: SqlValue[][]): Buffer[] =>
  Object.values(columns).map((type, column) => arrayOf(type, rows, column));

function once<Key extends object>(write: (key: Key) => string): (key: Key) => string {
  const texts = new WeakMap<Key, string>();
  return (key) => texts.get(key) ?? (texts.set(key, write(key)).get(key) as string);
}

export const insertText = once(
  ({ table, columns, skipsKnown }: BulkInsert) =>
    `INSERT INTO ${table} (${Object.keys(columns)}) SELECT * FROM ${unnest(columns)} ${skipsKnown ? "ON CONFLICT DO NOTHING" : ""}`,
);

/** Each row ends with its key's number, from 1. The OFFSET keeps the planner from making one large join of it. */
export const selectText = once(({ parts, text }: KeyedSelect) => {
  const names = Object.keys(parts);
  const key = Object.fromEntries(names.map((name, at) => [name, `asked.part_${at}`]));
  return `SELECT found.*, asked.place
    FROM ${unnest(parts)} WITH ORDINALITY AS asked(${names.map((_, at) => `part_${at}`)}, place),
    LATERAL (${text(key)} OFFSET 0) AS found`;
});

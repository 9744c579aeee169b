// Statements over many rows. SQLite runs one for each row, which costs it little. PostgreSQL gets the rows as arrays.
export type ColumnType = "text" | "int" | "real" | "bytes";

export interface BulkInsert {
  table: string;
  /** In the order of a row's values. */
  columns: Record<string, ColumnType>;
  /** A row that is there already is passed over. */
  skipsKnown?: true;
}

/** A SELECT for one key. `text` must use the key's parts in the order in which they stand in the statement. */
export interface KeyedSelect<Part extends string = string> {
  parts: Record<Part, ColumnType>;
  text(key: Record<Part, string>): string;
}

export const keyedSelect = <Part extends string>(
  parts: Record<Part, ColumnType>,
  text: (key: Record<Part, string>) => string,
): KeyedSelect => ({ parts, text });

/** One statement for each value of a setting that must be written in, such as a limit, which SQLite compiles for. */
export function selectsBy<Setting>(select: (setting: Setting) => KeyedSelect): (setting: Setting) => KeyedSelect {
  const made = new Map<Setting, KeyedSelect>();
  return (setting) => made.get(setting) ?? (made.set(setting, select(setting)).get(setting) as KeyedSelect);
}

// Tables as data, from which each database writes its own DDL.

export interface Column {
  type: "serial" | "text" | "bytes" | "bigint" | "integer" | "real";
  constraints?: string;
}

export interface Table {
  name: string;
  columns: Record<string, Column>;
  /** Those over several columns. */
  constraints?: string;
  /** Its rows are small, and are best kept in key order. */
  isClustered?: true;
}

/** A text is a statement that both databases take as it is. */
export type SchemaChange =
  { create: Table } | { alter: string; add: Record<string, Column> } | { drop: string } | string;

export interface Dialect {
  types: Record<Column["type"], string>;
  /** Ends the definition of a clustered table. */
  clustered: string;
}

const columnOf =
  (type: Column["type"]) =>
  (constraints?: string): Column => ({ type, constraints });

/** A primary key that counts up by itself. */
export const serial: Column = { type: "serial" };
export const text = columnOf("text");
export const bigint = columnOf("bigint");
export const integer = columnOf("integer");
export const real = columnOf("real");

export const table = (
  name: string,
  columns: Table["columns"],
  options?: Pick<Table, "constraints" | "isClustered">,
): { create: Table } => ({ create: { name, columns, ...options } });

export const addColumns = (name: string, columns: Table["columns"]): SchemaChange => ({ alter: name, add: columns });

function statementsOf(change: SchemaChange, { types, clustered }: Dialect): string[] {
  if (typeof change === "string") return [change];
  if ("drop" in change) return [`DROP TABLE ${change.drop}`];
  const defined = (columns: Table["columns"]) =>
    Object.entries(columns).map(([name, { type, constraints = "" }]) => `${name} ${types[type]} ${constraints}`.trim());
  if ("alter" in change) return defined(change.add).map((column) => `ALTER TABLE ${change.alter} ADD COLUMN ${column}`);
  const { name, columns, constraints = [], isClustered } = change.create;
  return [`CREATE TABLE ${name} (${defined(columns).concat(constraints).join(", ")}) ${isClustered ? clustered : ""}`];
}

export const scriptOf = (changes: SchemaChange[], dialect: Dialect): string =>
  changes.flatMap((change) => statementsOf(change, dialect)).join(";\n");

export const serialOf = ({ columns }: Table): string | undefined =>
  Object.keys(columns).find((name) => columns[name]?.type === "serial");

/** Each table that the changes leave, with its serial column if it has one. */
export function tablesAfter(changes: SchemaChange[]): { name: string; serial?: string }[] {
  const tables = new Map<string, Table>();
  for (const change of changes) {
    if (typeof change === "string") continue;
    if ("create" in change) tables.set(change.create.name, change.create);
    if ("drop" in change) tables.delete(change.drop);
  }
  return [...tables.values()].map((each) => ({ name: each.name, serial: serialOf(each) }));
}

// Parts of statements whose text depends on how many values there are.
import type { Sql, SqlValue } from "./sql.js";

/** For `IN (...)`. PostgreSQL takes no empty list, and nothing equals NULL. */
export const slotsFor = (values: readonly unknown[]): string => values.map(() => "?").join() || "NULL";

export const insertInto = (table: string, columns: readonly string[]): string =>
  `INSERT INTO ${table} (${columns}) VALUES (${slotsFor(columns)})`;

export type Condition = [text: string, ...values: SqlValue[]];

export const allOf = (conditions: Condition[]) => ({
  where: conditions.map(([text]) => text).join(" AND "),
  values: conditions.flatMap(([, ...values]) => values),
});

const IDS_A_STATEMENT = 64;
/** SQLite builds a table for a list, which costs as much as several look-ups. */
const FEW_IDS = 4;

/** A query over any number of ids, whose slots come first. A statement is kept by its text, so lists are padded. */
export function overIds<Row>(text: (slots: string) => string) {
  const [one, many] = [text("?"), text(slotsFor(Array(IDS_A_STATEMENT).fill(null)))];
  return async (sql: Sql, ids: SqlValue[], ...values: SqlValue[]): Promise<Row[]> => {
    const [length, statement] = ids.length <= FEW_IDS ? [1, one] : [IDS_A_STATEMENT, many];
    const rows: Row[] = [];
    for (let from = 0; from < ids.length; from += length) {
      const part = ids.slice(from, from + length);
      while (part.length < length) part.push(null);
      for (const row of await sql.all<Row>(statement, ...part, ...values)) rows.push(row);
    }
    return rows;
  };
}

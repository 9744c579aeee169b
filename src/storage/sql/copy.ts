import { migrations } from "./migrations.js";
import { tablesAfter } from "./schema.js";
import type { Sql, SqlValue } from "./sql.js";

export type Row = Record<string, SqlValue>;

export const TABLES = tablesAfter(migrations.flat());

/** The last number that was given out: by table, and as `arrival`. Rows that were erased may have had the highest. */
export type Counters = Record<string, number>;

/** One moment of a store. */
export interface Original {
  pages(table: string): AsyncIterable<Row[]> | Iterable<Row[]>;
  counters(): Promise<Counters>;
}

/** An empty store, which keeps either all that it is given or nothing. */
export interface Duplicate {
  /** The transaction that fills it. */
  sql: Sql;
  insert(table: string, rows: Row[]): Promise<void>;
  setCounters(counters: Counters): Promise<void>;
}

/** Opens a store for the length of some work. */
export type Opener<Side> = <T>(work: (side: Side) => Promise<T>) => Promise<T>;

/**
 * Rows go as they are, so every hash and signature still holds. `finish` works on the whole copy before anyone else can
 * see it, and is given the number of rows in each table.
 */
export const copyStore = <T>(
  from: Opener<Original>,
  to: Opener<Duplicate>,
  finish: (sql: Sql, counts: Record<string, number>) => Promise<T>,
): Promise<T> =>
  from((original) =>
    to(async (duplicate) => {
      const counts: Record<string, number> = {};
      for (const { name } of TABLES) {
        let count = 0;
        for await (const rows of original.pages(name)) {
          await duplicate.insert(name, rows);
          count += rows.length;
        }
        counts[name] = count;
      }
      await duplicate.setCounters(await original.counters());
      return finish(duplicate.sql, counts);
    }),
  );

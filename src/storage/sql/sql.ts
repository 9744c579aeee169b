import type { ErrorCode } from "../../core/errors.js";

export type SqlValue = string | number | null;

/** One transaction. Statements use `?`, and only SQL that SQLite and PostgreSQL share. */
export interface Sql {
  get<Row>(text: string, ...values: SqlValue[]): Promise<Row | undefined>;
  all<Row>(text: string, ...values: SqlValue[]): Promise<Row[]>;
  /** `all`, for a SELECT from one table that a transaction repeats. SQLite reads again only once it has written that table. */
  kept<Row>(text: string, value?: SqlValue): Promise<readonly Readonly<Row>[]>;
  /** Gives the number of rows changed. */
  run(text: string, ...values: SqlValue[]): Promise<number>;
  /** `run`, for a caller that needs no result. On PostgreSQL it saves a round trip, and a later statement rejects for it. */
  post(text: string, ...values: SqlValue[]): Promise<void>;
  /** Inserts one row, and gives the value of its serial column. On SQLite that costs far less than RETURNING. */
  insert(serial: string, text: string, ...values: SqlValue[]): Promise<number>;
  /**
   * Holds these names from the next statement until the transaction ends. SQLite has one writer, and does nothing.
   * The order is: a claim, a session, events' keys, entities, links, and the operators' chain last.
   */
  lock(names: string[]): Promise<void>;
  /** The next position in the arrival sequence that events, labels, lists and links share. */
  nextArrival(): Promise<number>;
  /** The store's own time, for what replicas whose clocks differ must agree on. */
  now(): Promise<number>;
}

/** Runs wholly or not at all, and may be rolled back and run again. Its argument and result are plain data, since they may cross to a thread. */
export type Operation = (sql: Sql, args: never) => Promise<unknown>;

/** How an operation ended, as it crosses from a thread. */
export type Outcome = { value: unknown } | { error: { code: ErrorCode; message: string; hint: string } };

/** What the dialects spell differently in a table's definition. */
export interface Dialect {
  /** The type of a primary key that counts up by itself. */
  serial: string;
  /** Ends a table whose rows are small and are best kept in key order. */
  clustered: string;
}

import type { FiringKey, FiringRow } from "../../../graph/events/rows.js";
import { type BulkInsert, keyedSelect } from "../bulk.js";
import { bigint, type SchemaChange, table, text } from "../schema.js";
import type { Sql } from "../sql.js";

/** A match is read from the events themselves. Only when a pattern with a cooldown fired has to be kept. */
export const patternTables: SchemaChange[] = [
  table(
    "firings",
    {
      entity: text("NOT NULL"),
      pattern: text("NOT NULL"),
      time: bigint("NOT NULL"),
      arrival: bigint("NOT NULL"),
      event: bigint("NOT NULL"),
    },
    { constraints: "PRIMARY KEY (entity, pattern, time, arrival)", isClustered: true },
  ),
  "CREATE INDEX firings_of_event ON firings (event)",
];

const FIRED = keyedSelect(
  { entity: "text", pattern: "text", from: "int", to: "int", asOf: "int" },
  (k) => `SELECT 1 FROM firings WHERE entity = ${k.entity} AND pattern = ${k.pattern}
    AND time > ${k.from} AND time <= ${k.to} AND arrival <= ${k.asOf} LIMIT 1`,
);

export const hasFired = async (sql: Sql, keys: FiringKey[]) =>
  (await sql.selectEach(FIRED, keys)).map((rows) => rows.length > 0);

const FIRINGS: BulkInsert = {
  table: "firings",
  columns: { entity: "text", pattern: "text", time: "int", arrival: "int", event: "int" },
  skipsKnown: true,
};

export const appendFirings = (sql: Sql, firings: FiringRow[]) => sql.insertAll(FIRINGS, firings);

import { bigint, integer, type SchemaChange, table, text } from "../schema.js";

/** `seals` are the checkpoints' leaves. A hold with no entity covers the whole store. */
export const auditTables: SchemaChange[] = [
  table("checkpoints", { number: bigint("PRIMARY KEY"), next_key: text(), text: text("NOT NULL") }),
  "CREATE INDEX checkpoints_rotating ON checkpoints (number) WHERE next_key IS NOT NULL",
  table(
    "seals",
    {
      checkpoint: bigint("NOT NULL"),
      leaf: integer("NOT NULL"),
      session_id: text("NOT NULL"),
      seq: bigint("NOT NULL"),
      hash: text("NOT NULL"),
    },
    { constraints: "PRIMARY KEY (checkpoint, leaf)", isClustered: true },
  ),
  "CREATE INDEX seals_of_session ON seals (session_id, seq)",
  table("legal_holds", {
    id: text("PRIMARY KEY"),
    entity: text(),
    entity_id: text(),
    reason: text("NOT NULL"),
    placed_by: text("NOT NULL"),
    placed_at: bigint("NOT NULL"),
  }),
];

import { bigint, integer, real, type SchemaChange, serial, table, text } from "../schema.js";

/** Only `scores`, `cases` and `backtest_examples` are about a run, and they are erased with it. */
export const governanceTables: SchemaChange[] = [
  table("rollouts", { subgraph: text("PRIMARY KEY"), revision: bigint("NOT NULL"), state: text("NOT NULL") }),
  table(
    "versions",
    {
      subgraph: text("NOT NULL"),
      number: bigint("NOT NULL"),
      hash: text("NOT NULL"),
      origin: text("NOT NULL"),
      author: text("NOT NULL"),
      note: text(),
      base: bigint(),
      created_at: bigint("NOT NULL"),
      status: text("NOT NULL"),
      backtest: text(),
      content: text("NOT NULL"),
    },
    { constraints: "PRIMARY KEY (subgraph, number)" },
  ),
  table(
    "rule_changes",
    {
      subgraph: text("NOT NULL"),
      revision: bigint("NOT NULL"),
      at: bigint("NOT NULL"),
      action: text("NOT NULL"),
      author: text("NOT NULL"),
      detail: text("NOT NULL"),
    },
    { constraints: "PRIMARY KEY (subgraph, revision)" },
  ),
  table(
    "canary_plans",
    { subgraph: text("NOT NULL"), version: bigint("NOT NULL"), plan: text("NOT NULL") },
    { constraints: "PRIMARY KEY (subgraph, version, plan)", isClustered: true },
  ),
  table(
    "backtest_examples",
    {
      subgraph: text("NOT NULL"),
      version: bigint("NOT NULL"),
      place: integer("NOT NULL"),
      run_id: text("NOT NULL"),
      example: text("NOT NULL"),
    },
    { constraints: "PRIMARY KEY (subgraph, version, place)" },
  ),
  "CREATE INDEX backtest_examples_of_run ON backtest_examples (run_id)",
  table(
    "refusals",
    { at: bigint("NOT NULL"), source: text("NOT NULL"), total: bigint("NOT NULL") },
    { constraints: "PRIMARY KEY (at, source)", isClustered: true },
  ),
  table("scores", { key: text("PRIMARY KEY"), score: real("NOT NULL") }, { isClustered: true }),
  table("cases", {
    position: serial,
    run_id: text("NOT NULL UNIQUE"),
    opened_at: bigint("NOT NULL"),
    closed_at: bigint(),
    closed_by: text(),
    label: text(),
    note: text(),
  }),
  "CREATE INDEX cases_open ON cases (position) WHERE closed_at IS NULL",
];

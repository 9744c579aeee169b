import type { Dialect } from "../sql.js";

/**
 * Turns format 1's unsettled writes into the ledger, which keeps settled ones too. Snapshots go, since they lack the
 * queries behind their facts, and are made again from the journal.
 */
export const ledgerTables = ({ clustered }: Dialect): string => `
ALTER TABLE writes RENAME COLUMN key TO id;
ALTER TABLE writes ADD COLUMN key TEXT;
ALTER TABLE writes ADD COLUMN call_id TEXT;
ALTER TABLE writes ADD COLUMN position BIGINT NOT NULL DEFAULT 0;
ALTER TABLE writes ADD COLUMN siblings TEXT;
ALTER TABLE writes ADD COLUMN fingerprint TEXT;
ALTER TABLE writes ADD COLUMN scopes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE writes ADD COLUMN detail TEXT;
ALTER TABLE writes ADD COLUMN ref TEXT;
ALTER TABLE writes ADD COLUMN keeps_key INTEGER NOT NULL DEFAULT 0;
ALTER TABLE writes ADD COLUMN early_verdict TEXT;
ALTER TABLE writes ADD COLUMN attempts INTEGER NOT NULL DEFAULT 1;
ALTER TABLE writes ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE writes ADD COLUMN checks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE writes ADD COLUMN due_at BIGINT;
UPDATE writes SET key = id, call_id = id, detail = (SELECT detail FROM tasks WHERE tasks.id = writes.id),
  due_at = (SELECT due_at FROM tasks WHERE tasks.id = writes.id);
UPDATE tasks SET due_at = NULL WHERE kind = 'unknown_write';
CREATE INDEX writes_of_session ON writes (session_id);
CREATE INDEX writes_by_key ON writes (key, position);
CREATE INDEX writes_by_fingerprint ON writes (fingerprint, position);
CREATE INDEX writes_by_ref ON writes (ref) WHERE ref IS NOT NULL;
CREATE INDEX writes_due ON writes (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX writes_in_doubt ON writes (position, id) WHERE state IN ('pending', 'unknown');

ALTER TABLE write_holds RENAME COLUMN write_key TO write_id;
DELETE FROM write_targets;
ALTER TABLE write_targets RENAME COLUMN written_at TO position;
ALTER TABLE cap_totals ADD COLUMN shape TEXT;
ALTER TABLE cap_totals ADD COLUMN tool TEXT;
ALTER TABLE cap_totals ADD COLUMN siblings TEXT;
CREATE INDEX cap_totals_by_shape ON cap_totals (shape) WHERE shape IS NOT NULL;

CREATE TABLE last_writes (
  scope TEXT NOT NULL, write_id TEXT NOT NULL, tool TEXT NOT NULL, fingerprint TEXT NOT NULL, run_id TEXT NOT NULL,
  position BIGINT NOT NULL, at BIGINT NOT NULL, replaced_by TEXT, PRIMARY KEY (scope, write_id)
) ${clustered};
CREATE INDEX last_writes_of_write ON last_writes (write_id);
CREATE INDEX last_writes_by_time ON last_writes (at);
CREATE TABLE early_reports (
  ref TEXT NOT NULL, tool TEXT NOT NULL, status TEXT NOT NULL, reporter TEXT NOT NULL, agents TEXT NOT NULL,
  at BIGINT NOT NULL, PRIMARY KEY (ref, tool, status, reporter)
) ${clustered};
CREATE INDEX early_reports_by_time ON early_reports (at);

ALTER TABLE switches ADD COLUMN reason TEXT;
CREATE TABLE held_runs (run_id TEXT PRIMARY KEY, session_id TEXT NOT NULL);
CREATE TABLE restored_runs (run_id TEXT PRIMARY KEY, session_id TEXT NOT NULL, restore BIGINT NOT NULL);
DELETE FROM snapshots;
`;

import type { Dialect } from "../sql.js";

/**
 * `events`, `labels` and the lists are the truth. `timeline` indexes the first two by entity; series total it.
 * Its `samples` save a feature from reading each of an entity's events from a page of its own.
 */
export const graphTables = ({ serial, clustered }: Dialect): string => `
CREATE TABLE events (
  id ${serial},
  arrival BIGINT NOT NULL, key TEXT NOT NULL, subgraph TEXT NOT NULL, time BIGINT NOT NULL, entities TEXT NOT NULL, input TEXT NOT NULL,
  UNIQUE (key, subgraph)
);
CREATE INDEX events_by_arrival ON events (arrival);
CREATE TABLE labels (
  key TEXT NOT NULL, label TEXT NOT NULL, time BIGINT NOT NULL, arrival BIGINT NOT NULL, PRIMARY KEY (key, label)
) ${clustered};
CREATE TABLE entity_types (
  subgraph TEXT NOT NULL, name TEXT NOT NULL, source TEXT NOT NULL, unindexed_to BIGINT NOT NULL,
  PRIMARY KEY (subgraph, name)
) ${clustered};
CREATE TABLE timeline (
  entity TEXT NOT NULL, subgraph TEXT NOT NULL, label TEXT NOT NULL, time BIGINT NOT NULL, arrival BIGINT NOT NULL,
  event BIGINT NOT NULL, samples TEXT NOT NULL,
  PRIMARY KEY (entity, subgraph, label, time, arrival)
) ${clustered};

CREATE TABLE series (
  id ${serial},
  entity TEXT NOT NULL, subgraph TEXT NOT NULL, label TEXT NOT NULL, definition TEXT NOT NULL,
  height INTEGER NOT NULL, used_at BIGINT NOT NULL
);
CREATE INDEX series_on_track ON series (entity, subgraph, label);
CREATE INDEX series_by_use ON series (used_at);
CREATE TABLE points (
  series BIGINT NOT NULL, time BIGINT NOT NULL, arrival BIGINT NOT NULL,
  n INTEGER NOT NULL, whole DOUBLE PRECISION NOT NULL, nanos BIGINT NOT NULL, value DOUBLE PRECISION,
  PRIMARY KEY (series, time, arrival)
) ${clustered};
CREATE TABLE buckets (
  series BIGINT NOT NULL, level INTEGER NOT NULL, time BIGINT NOT NULL, arrival BIGINT NOT NULL,
  end_time BIGINT NOT NULL, end_arrival BIGINT NOT NULL, size BIGINT NOT NULL,
  min_time BIGINT NOT NULL, max_time BIGINT NOT NULL, min_arrival BIGINT NOT NULL, max_arrival BIGINT NOT NULL,
  n BIGINT NOT NULL, whole DOUBLE PRECISION NOT NULL, nanos BIGINT NOT NULL, low DOUBLE PRECISION, high DOUBLE PRECISION,
  PRIMARY KEY (series, level, time, arrival)
) ${clustered};
CREATE TABLE sightings (
  series BIGINT NOT NULL, value TEXT NOT NULL, time BIGINT NOT NULL, PRIMARY KEY (series, value, time)
) ${clustered};

CREATE TABLE lists (id ${serial}, hash TEXT NOT NULL UNIQUE, is_whole INTEGER NOT NULL);
CREATE TABLE list_values (list BIGINT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (list, value)) ${clustered};
CREATE TABLE list_entries (
  list TEXT NOT NULL, value TEXT NOT NULL, added BIGINT NOT NULL, removed BIGINT, PRIMARY KEY (list, value, added)
) ${clustered};
`;

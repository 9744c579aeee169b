import type { Dialect } from "../sql.js";

/** The `origin` of what was imported. Otherwise it is the subgraph whose `event` gave the row. */
export const IMPORTED = "";
/** The time of a link or a mark that has none. */
export const ALWAYS = Number.MIN_SAFE_INTEGER;

/**
 * Only `nodes` holds ids. A link has a row at each end, in the order of arrival, so a search reads a bounded run of
 * rows for each entity. An imported link that is replaced or removed moves to `ended_links`, for reads of the past.
 * `links_by_pair` holds every column that is read through it, or SQLite would scan a hub's rows instead.
 */
export const linkTables = ({ serial, clustered }: Dialect): string => `
CREATE TABLE nodes (id ${serial}, type TEXT NOT NULL, value TEXT NOT NULL);
CREATE TABLE node_index (
  value_hash TEXT NOT NULL, type TEXT NOT NULL, node BIGINT NOT NULL, PRIMARY KEY (value_hash, type)
) ${clustered};
CREATE TABLE links (
  node BIGINT NOT NULL, type TEXT NOT NULL, arrival BIGINT NOT NULL, other BIGINT NOT NULL, outgoing INTEGER NOT NULL,
  origin TEXT NOT NULL, weight DOUBLE PRECISION NOT NULL, time BIGINT NOT NULL, event BIGINT,
  PRIMARY KEY (node, type, arrival, other, outgoing, origin)
) ${clustered};
CREATE INDEX links_by_pair ON links (node, other, type, origin, weight, time) WHERE outgoing = 1;
CREATE INDEX links_by_event ON links (event) WHERE event IS NOT NULL;
CREATE TABLE ended_links (
  node BIGINT NOT NULL, type TEXT NOT NULL, removed BIGINT NOT NULL, other BIGINT NOT NULL, outgoing INTEGER NOT NULL,
  arrival BIGINT NOT NULL, weight DOUBLE PRECISION NOT NULL, time BIGINT NOT NULL,
  PRIMARY KEY (node, type, removed, other, outgoing)
) ${clustered};
CREATE INDEX ended_links_by_removal ON ended_links (removed);
CREATE TABLE imported_link_types (type TEXT NOT NULL PRIMARY KEY) ${clustered};
CREATE TABLE link_sources (
  subgraph TEXT NOT NULL, type TEXT NOT NULL, definition TEXT NOT NULL, done_to BIGINT NOT NULL, last_event BIGINT NOT NULL,
  PRIMARY KEY (subgraph, type)
) ${clustered};
CREATE TABLE link_changes (position ${serial}, token TEXT NOT NULL, nodes TEXT NOT NULL);

CREATE TABLE entity_marks (
  node BIGINT NOT NULL, mark TEXT NOT NULL, arrival BIGINT NOT NULL, origin TEXT NOT NULL,
  time BIGINT NOT NULL, removed BIGINT NOT NULL, event BIGINT,
  PRIMARY KEY (node, mark, arrival, origin)
) ${clustered};
CREATE INDEX entity_marks_by_name ON entity_marks (mark);
CREATE INDEX entity_marks_by_event ON entity_marks (event) WHERE event IS NOT NULL;
CREATE TABLE risk_patterns (
  id ${serial}, node BIGINT NOT NULL, name TEXT NOT NULL, score DOUBLE PRECISION NOT NULL, mark TEXT,
  evidence TEXT NOT NULL, arrival BIGINT NOT NULL, removed BIGINT NOT NULL
);
CREATE INDEX risk_patterns_by_node ON risk_patterns (node, removed);
`;

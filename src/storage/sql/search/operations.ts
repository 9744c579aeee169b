import { randomBytes } from "node:crypto";
import type { LinkEnd } from "../../../graph/links/store.js";
import { best, type Hit, hitOf, type Wanted } from "../../../graph/search/text.js";
import { slotsFor } from "../clauses.js";
import { endOf } from "../links/nodes.js";
import { bigint, type SchemaChange, serial, table, text } from "../schema.js";
import type { Sql } from "../sql.js";

const CHANGES_AT_ONCE = 500;
const SCANNED_AT_ONCE = 2000;

/**
 * `search_index` has one row once a search index is in use, and only then are removals noted. A node's number is never
 * given twice, and removals commit in their order. Nodes do not, so an index reads only up to a settled one.
 * Two numbers then say how far it has come.
 */
export const searchTables: SchemaChange[] = [
  table("search_index", { owner: text("NOT NULL"), generation: text("NOT NULL") }),
  table("removed_nodes", { position: serial, node: bigint("NOT NULL UNIQUE") }),
];

/** `owner` tells this store's indexes from others'. Any but the one of this `generation` is to be deleted. */
export interface Generation {
  owner: string;
  generation: string;
}

/** The last node, and the last removal, that an index knows of. */
export interface Progress {
  node: number;
  removal: number;
}

export type NumberedNode = LinkEnd & { node: number };
type NodeRow = { id: number; type: string; value: string };

const token = () => randomBytes(6).toString("hex");
const numbered = ({ id, type, value }: NodeRow): NumberedNode => ({ node: id, ...endOf(type, value) });

const readGeneration = (sql: Sql) => sql.get<Generation>("SELECT owner, generation FROM search_index");

async function ensureGeneration(sql: Sql): Promise<Generation> {
  const known = await readGeneration(sql);
  if (known) return known;
  const first = { owner: token(), generation: token() };
  await sql.post("INSERT INTO search_index VALUES (?, ?)", first.owner, first.generation);
  return first;
}

async function newGeneration(sql: Sql): Promise<void> {
  await sql.post("UPDATE search_index SET generation = ?", token());
  await sql.post("DELETE FROM removed_nodes");
}

/** A search server keeps a deleted document's bytes until it sees fit to merge, so an index that had any goes whole. */
async function retireSearchIndex(sql: Sql): Promise<void> {
  if (await sql.get("SELECT 1 FROM removed_nodes LIMIT 1")) await newGeneration(sql);
}

async function forgetSearchIndex(sql: Sql): Promise<void> {
  await sql.post("DELETE FROM search_index");
  await sql.post("DELETE FROM removed_nodes");
}

/** Whether an index that has come so far can be this store's. After a restore from a backup it may be ahead. */
async function hasReached(sql: Sql, { node, removal }: Progress): Promise<boolean> {
  const nodeWas = "SELECT 1 FROM nodes WHERE id = ? UNION ALL SELECT 1 FROM removed_nodes WHERE node = ?";
  if (node > 0 && !(await sql.get(nodeWas, node, node))) return false;
  return removal === 0 || (await sql.get("SELECT 1 FROM removed_nodes WHERE position = ?", removal)) !== undefined;
}

/** The latest node, once every lower one has committed or never will. */
async function settledNode(sql: Sql): Promise<number> {
  const last = await sql.get<{ id: number | null }>("SELECT MAX(id) AS id FROM nodes");
  await sql.awaitArrivals();
  return last?.id ?? 0;
}

/** The next changes. Only the index of the present generation gets any. */
async function readNodeChanges(sql: Sql, request: { generation: string; after: Progress; settled: number }) {
  const { generation, after, settled } = request;
  if ((await readGeneration(sql))?.generation !== generation) return "outdated" as const;
  if (!(await hasReached(sql, after))) return "ahead" as const;
  const added = await sql.all<NodeRow>(
    `SELECT id, type, value FROM nodes WHERE id > ? AND id <= ? ORDER BY id LIMIT ${CHANGES_AT_ONCE}`,
    ...[after.node, settled],
  );
  const removed = await sql.all<{ position: number; node: number }>(
    `SELECT position, node FROM removed_nodes WHERE position > ? ORDER BY position LIMIT ${CHANGES_AT_ONCE}`,
    after.removal,
  );
  return {
    added: added.map(numbered),
    removed: removed.map(({ node }) => node),
    reached: { node: added.at(-1)?.id ?? after.node, removal: removed.at(-1)?.position ?? after.removal },
    isLast: Math.max(added.length, removed.length) < CHANGES_AT_ONCE,
  };
}

async function countNodeChanges(sql: Sql, after: Progress): Promise<number> {
  const row = await sql.get<{ changes: number }>(
    `SELECT (SELECT COUNT(*) FROM nodes WHERE id > ?) + (SELECT COUNT(*) FROM removed_nodes WHERE position > ?) AS changes`,
    ...[after.node, after.removal],
  );
  return row?.changes ?? 0;
}

const hasNodesAfter = async (sql: Sql, node: number): Promise<boolean> =>
  (await sql.get("SELECT 1 FROM nodes WHERE id > ? LIMIT 1", node)) !== undefined;

/** Those that were removed are left out. */
async function readNodes(sql: Sql, nodes: number[]): Promise<NumberedNode[]> {
  if (nodes.length === 0) return [];
  const rows = await sql.all<NodeRow>(`SELECT id, type, value FROM nodes WHERE id IN (${slotsFor(nodes)})`, ...nodes);
  return rows.map(numbered);
}

export interface NodeSearch {
  wanted: Wanted;
  type?: string;
  limit: number;
}

/** Reads one stretch of the nodes between two numbers, from the newest. `next` is the `before` of the following one. */
async function matchNodes(sql: Sql, query: NodeSearch & { after: number; before: number }) {
  const rows = await sql.all<NodeRow>(
    `SELECT id, type, value FROM nodes WHERE id > ? AND id < ? ORDER BY id DESC LIMIT ${SCANNED_AT_ONCE}`,
    ...[query.after, query.before],
  );
  const hits = rows.flatMap(({ id, type, value }): (Hit & LinkEnd)[] => {
    const end = endOf(type, value);
    const hit = type === (query.type ?? type) && hitOf(id, end.id, query.wanted);
    return hit ? [{ ...hit, ...end }] : [];
  });
  return { hits: best(hits, query.limit), read: rows.length, next: rows[SCANNED_AT_ONCE - 1]?.id };
}

export const searchWrites = { settledNode, ensureGeneration, newGeneration, retireSearchIndex, forgetSearchIndex };
export const searchReads = {
  readGeneration,
  hasReached,
  readNodeChanges,
  countNodeChanges,
  hasNodesAfter,
  readNodes,
  matchNodes,
};

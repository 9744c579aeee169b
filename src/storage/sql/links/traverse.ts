import { distinct } from "../../../core/collections.js";
import { clip } from "../../../core/printable.js";
import { NOTHING_FOUND, roundScore } from "../../../graph/links/reads.js";
import { HUB_NEIGHBOURS, type LinkView, searchFrom } from "../../../graph/links/search.js";
import {
  type AskedTraversal,
  nameOfEnd,
  type Search,
  type Traversal,
  type TraversalQuery,
} from "../../../graph/links/store.js";
import type { NewEvent } from "../../../graph/store.js";
import { overIds } from "../clauses.js";
import type { Sql } from "../sql.js";
import { together } from "../together.js";
import { adjacencyOf, endedRows, MAX_ROWS, ROW_WIDTH } from "./adjacency.js";
import { endsOf, findNode } from "./nodes.js";
import { type PatternRow, parsePattern } from "./pattern-rows.js";
import type { Version } from "./rows.js";

/** The answer is stored with every run. */
const MAX_NAME_LENGTH = 200;

export const IS_MARKED = "mark = ? AND time <= ? AND arrival <= ? AND removed > ? AND type = COALESCE(?, type)";
export const markValues = ({ mark, target }: Search, time: number, asOf: number) => [
  mark,
  time,
  asOf,
  asOf,
  target ?? null,
];

const markedAmong = overIds<{ id: number }>(
  (slots) =>
    `SELECT id FROM nodes WHERE id IN (${slots}) AND EXISTS (SELECT 1 FROM entity_marks WHERE node = id AND ${IS_MARKED})`,
);
const patternsOf = overIds<PatternRow>(
  (slots) => `SELECT * FROM risk_patterns WHERE node IN (${slots}) AND removed > ? AND arrival <= ? ORDER BY id`,
);

const ANY_MARKED = `SELECT 1 FROM entity_marks JOIN nodes ON id = node WHERE ${IS_MARKED} LIMIT 1`;
// A condition on `arrival` would lead SQLite to scan the hub's rows in their order.
const BETWEEN = "outgoing = 1 AND node = ? AND other = ? AND type = ? AND time <= ?";
const STANDING_BETWEEN = `SELECT weight, arrival FROM links WHERE ${BETWEEN}`;
const ENDED_BETWEEN = `SELECT weight, arrival FROM ended_links WHERE ${BETWEEN} AND removed > ?`;

export async function typesFollowed(sql: Sql, { linkTypes, followsImported }: Search): Promise<string[]> {
  const imported = followsImported ? await sql.kept<{ type: string }>("SELECT type FROM imported_link_types") : [];
  return distinct([...linkTypes, ...imported.map(({ type }) => type)]).sort();
}

async function terrainOf(sql: Sql, query: TraversalQuery, asOf: number): Promise<LinkView> {
  const { time } = query;
  const [types, adjacency, [latest]] = await together([
    typesFollowed(sql, query),
    adjacencyOf(sql),
    sql.kept<{ removed: number | null }>("SELECT MAX(removed) AS removed FROM ended_links"),
  ]);
  const isPast = (latest?.removed ?? 0) > asOf;
  const marking = markValues(query, time, asOf);
  return {
    async neighbours(node) {
      const weights = new Map<number, number>();
      for (const type of types) {
        let rows = await adjacency.rows(node, type);
        if (isPast) rows = rows.concat(await endedRows(sql, node, type, asOf));
        let known = 0;
        for (let at = 0; at < rows.length; at += ROW_WIDTH) {
          if ((rows[at + 3] as number) > asOf) continue;
          const other = rows[at] as number;
          if ((rows[at + 2] as number) <= time) {
            weights.set(other, Math.max(rows[at + 1] as number, weights.get(other) ?? 0));
          }
          if (++known > MAX_ROWS || weights.size >= HUB_NEIGHBOURS) return undefined;
        }
      }
      // Rows move between tables, and ties must fall the same way at any later time.
      return new Map([...weights].sort(([a], [b]) => a - b));
    },
    async weight(a, b) {
      const rows: Version[] = [];
      for (const type of types) {
        for (const values of [
          [a, b, type, time],
          [b, a, type, time],
        ]) {
          rows.push(...(await sql.all<Version>(STANDING_BETWEEN, ...values)));
          if (isPast) rows.push(...(await sql.all<Version>(ENDED_BETWEEN, ...values, asOf)));
        }
      }
      return Math.max(0, ...rows.map(({ weight, arrival }) => (arrival <= asOf ? weight : 0)));
    },
    marked: async (nodes) => new Set((await markedAmong(sql, nodes, ...marking)).map(({ id }) => id)),
    hasMarked: async () => (await sql.get(ANY_MARKED, ...marking)) !== undefined,
    patterns: async (hubs) => (await patternsOf(sql, hubs, asOf, asOf)).map(parsePattern),
  };
}

export async function traverse(sql: Sql, { query, asOf }: { query: TraversalQuery; asOf: number }): Promise<Traversal> {
  const [start, view] = await together([findNode(sql, query.start), terrainOf(sql, query, asOf)]);
  if (start === undefined) return NOTHING_FOUND;
  const { path, pattern, isCut } = await searchFrom(start, query, view);
  const ends = await endsOf(sql, (path ?? pattern)?.nodes ?? []);
  return {
    found: path ? true : isCut ? null : false,
    hops: path ? path.nodes.length - 1 : null,
    path_score: path ? roundScore(path.score) : isCut ? null : 0,
    evidence_nodes: ends.map((end) => clip(nameOfEnd(end), MAX_NAME_LENGTH)),
    cut_short: isCut,
    ...(pattern && { pattern: pattern.name, pattern_score: roundScore(pattern.score) }),
  };
}

/** An event that is stored asks at the time that it was stored with. */
export async function traverseAll(sql: Sql, asked: AskedTraversal[], events: NewEvent[], asOf: number) {
  const answers: Traversal[] = [];
  for (const query of asked) {
    const { time } = events.find(({ subgraph }) => subgraph === query.subgraph) ?? query;
    answers.push(await traverse(sql, { query: { ...query, time }, asOf }));
  }
  return answers;
}

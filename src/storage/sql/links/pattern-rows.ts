import { canonicalJson } from "../../../core/canonical-json.js";
import { LATEST } from "../../../graph/events/event.js";
import type { LinkStore, RiskPattern } from "../../../graph/links/store.js";
import { overIds } from "../clauses.js";
import { journalAction } from "../journal/chain.js";
import type { Sql } from "../sql.js";
import { findNode, readEnds } from "./nodes.js";
import { indexNewPatterns } from "./pattern-index.js";

interface PatternRow {
  id: number;
  node: number;
  name: string;
  score: number;
  mark: string | null;
  evidence: string;
}

const parsePattern = ({ node, name, score, mark, evidence }: PatternRow): RiskPattern<number> => ({
  entity: node,
  name,
  score,
  mark: mark ?? undefined,
  evidence: JSON.parse(evidence),
});

const patternsOf = overIds<PatternRow>(
  (slots) => `SELECT * FROM risk_patterns WHERE node IN (${slots}) AND removed > ? AND arrival <= ? ORDER BY id`,
);

export const readPatterns = async (sql: Sql, { nodes, asOf }: { nodes: number[]; asOf: number }) =>
  (await patternsOf(sql, nodes, asOf, asOf)).map(parsePattern);

const standing = (sql: Sql) => sql.all<PatternRow>("SELECT * FROM risk_patterns WHERE removed = ? ORDER BY id", LATEST);

/** Only the difference is written. What is replaced stays, for reads of the past. */
export async function replacePatterns(sql: Sql, patterns: RiskPattern<number>[]): Promise<number> {
  const arrival = await sql.nextArrival();
  const fresh = new Map(patterns.map((pattern) => [canonicalJson(pattern), pattern]));
  const count = fresh.size;
  for (const row of await standing(sql)) {
    if (fresh.delete(canonicalJson(parsePattern(row)))) continue;
    await sql.post("UPDATE risk_patterns SET removed = ? WHERE id = ?", arrival, row.id);
  }
  for (const { entity, name, score, mark = null, evidence } of fresh.values()) {
    await sql.post(
      "INSERT INTO risk_patterns (node, name, score, mark, evidence, arrival, removed) VALUES (?, ?, ?, ?, ?, ?, ?)",
      ...[entity, name, score, mark, JSON.stringify(evidence), arrival, LATEST],
    );
  }
  await indexNewPatterns(sql);
  return count;
}

/** It makes no nodes, so an old file cannot bring an erased user back. */
export async function importPatterns(sql: Sql, { patterns, by }: Parameters<LinkStore["importPatterns"]>[0]) {
  const known = [];
  for (const pattern of patterns) {
    const nodes = [];
    for (const end of [pattern.entity, ...pattern.evidence]) nodes.push(await findNode(sql, end));
    const [entity, ...evidence] = nodes;
    if (entity !== undefined && evidence.every((node) => node !== undefined))
      known.push({ ...pattern, entity, evidence });
  }
  const kept = await replacePatterns(sql, known);
  await journalAction(sql, "risk_patterns_imported", by, { patterns: kept });
  return kept;
}

/** Those of one node, or all. */
export async function listPatterns(sql: Sql, node: number | null): Promise<RiskPattern[]> {
  const ofNode = "SELECT * FROM risk_patterns WHERE node = ? AND removed = ? ORDER BY id";
  const rows = node === null ? await standing(sql) : await sql.all<PatternRow>(ofNode, node, LATEST);
  const patterns = [];
  for (const pattern of rows.map(parsePattern)) {
    const [entity] = await readEnds(sql, [pattern.entity]);
    if (entity) patterns.push({ ...pattern, entity, evidence: await readEnds(sql, pattern.evidence) });
  }
  return patterns;
}

// Which risk patterns name a node, so that an erasure reads no others.
import { type BulkInsert, keyedSelect } from "../bulk.js";
import type { Sql } from "../sql.js";

const PATTERN_NODES: BulkInsert = { table: "pattern_nodes", columns: { node: "int", pattern: "int" } };
const NAMING = keyedSelect({ node: "int" }, (k) => `SELECT pattern FROM pattern_nodes WHERE node = ${k.node}`);

/** Those after the last one that is indexed: new ones, and once, those of a migrated store. */
export async function indexNewPatterns(sql: Sql): Promise<void> {
  for (;;) {
    const patterns = await sql.all<{ id: number; node: number; evidence: string }>(
      `SELECT id, node, evidence FROM risk_patterns
       WHERE id > (SELECT COALESCE(MAX(pattern), 0) FROM pattern_nodes) ORDER BY id LIMIT 1000`,
    );
    if (patterns.length === 0) return;
    const rows = patterns.flatMap(({ id, node, evidence }) =>
      [...new Set<number>([node, ...JSON.parse(evidence)])].map((named) => [named, id]),
    );
    await sql.insertAll(PATTERN_NODES, rows);
  }
}

export async function deletePatternsNaming(sql: Sql, nodes: number[]): Promise<void> {
  await indexNewPatterns(sql);
  const keys = nodes.map((node) => [node]);
  for (const id of new Set((await sql.selectEach<[number]>(NAMING, keys)).flat(2))) {
    await sql.post("DELETE FROM risk_patterns WHERE id = ?", id);
    await sql.post("DELETE FROM pattern_nodes WHERE pattern = ?", id);
  }
}

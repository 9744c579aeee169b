// A plan's dictionary holds what its runs repeat. It is made of the project's own text, so erasure never touches it.
import { sha256 } from "../../../core/hash.js";
import { bytes, type SchemaChange, serial, table, text } from "../schema.js";
import type { RawSql } from "../sql.js";

const MAX_DICTIONARY_BYTES = 2 ** 17;

/** A row never changes, and is never deleted: payloads cannot be read without it. */
export const dictionaryTables: SchemaChange[] = [
  table(
    "dictionaries",
    { id: serial, plan: text("NOT NULL"), hash: text("NOT NULL"), content: bytes("NOT NULL") },
    { constraints: "UNIQUE (plan, hash)" },
  ),
];

/** Pieces of the commonest records. They may change at any time, since each dictionary has its own copy. */
const COMMON_PHRASES = [
  '{"reads":{"as_of":,"clocks":{"":{"day_of_week":,"hour_of_day":}},"features":{"}},"hits":[{"hit":false,"list":"',
  '"},{"hit":false,"list":"","subgraph":"","value":""}],"traversals":{"',
  '":{"cut_short":false,"evidence_nodes":[],"found":false,"hops":null,"path_score":0}}}}}',
  '{"outcome":{"context_hash":"sha256:","decided_by":"graph","evidence_path":[{"action":"',
  '","cites":[{"article":"","priority":0,"result":"fired","sources":["history","harness"],"subgraph":"',
  '","type":"rule","uuid":"","values":{"input.},"weight":},{"edges":[{"adds":,"coverage":1,"name":"',
  ',"result":"fired","uuid":"}],"name":"","type":"weighted_score","value":',
  '},{"decision":"approve","name":"otherwise","result":"matched","sources":["harness","rule"],"subgraph":"',
  '","type":"band","values":{"}}],"graph_version":"sha256:","output":{"decision":"},"status":"completed"}}',
  '{"agent":"","deadline_at":,"engine":2,"event_key":"","input":{"},"max_steps":15,"plan":"sha256:',
  '","request_id":"","request_key":"","source_system":"","timestamp":,"trace_id":":00.000Z","user":{"consent":[],"id":"',
  '{"duration_ms":,"failures":[],"prompt_hash":"sha256:","reply":{"calls":[{"args":{"},"tool":"","text":"',
  '"usage":{"cost_usd":,"input_tokens":,"output_tokens":{"attempt":{"data":{"},"ok":true},"call":0,"claims":[{"',
  '","decided_by":"model","evidence_path":[],"output":{"message":"","version":',
].join("");

export async function saveDictionary(sql: RawSql, plan: { hash: string; text: string; phrases?: string }) {
  const all = [plan.phrases, COMMON_PHRASES, `"plan":"${plan.hash}","request_id":"`, plan.text].join("");
  const content = Buffer.from(all).subarray(0, MAX_DICTIONARY_BYTES);
  const key = [plan.hash, sha256(content)];
  // An insert that does nothing would still use up an id, and each payload holds one.
  if (await sql.get("SELECT 1 FROM dictionaries WHERE plan = ? AND hash = ?", ...key)) return;
  await sql.post(
    "INSERT INTO dictionaries (plan, hash, content) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
    ...key,
    content,
  );
}

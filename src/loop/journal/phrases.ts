import { canonicalJson } from "../../core/canonical-json.js";
import { derivedUuid } from "../../core/hash.js";
import { isObject } from "../../core/json.js";
import type { Agent } from "../plan/agent.js";

/** Each field of an input, as it stands after a text and before its own value. */
function fieldsOf(schema: unknown): string[] {
  const properties = isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  return Object.entries(properties).map(
    ([name, field]) => `",${canonicalJson(name)}:${isObject(field) && field.type === "string" ? '"' : ""}`,
  );
}

/** Text that the agent's records will repeat, and that its plan lacks. It only helps the store to compress them. */
export function phrasesOf({ name, hash, plan, graph }: Agent): string {
  const rules = plan.subgraphs.flatMap(({ name: subgraph, rules = [] }) =>
    rules.map((rule) => `"${derivedUuid("rule", subgraph, rule.name)}","values":{"`),
  );
  return [
    ...fieldsOf(plan.input),
    `{"agent":${canonicalJson(name)},"deadline_at":`,
    `},"max_steps":${plan.max_steps},"plan":"${hash}","request_id":"`,
    `}}],"graph_version":"${graph.version}","output":{"decision":"`,
    ...plan.subgraphs.flatMap(({ name }) =>
      ['"type":"rule","uuid":"', '"type":"band","values":{"', '"value":"'].map(
        (next) => `"subgraph":${canonicalJson(name)},${next}`,
      ),
    ),
    ...rules,
  ].join("");
}

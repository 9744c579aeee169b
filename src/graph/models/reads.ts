import { own } from "../../core/json.js";
import type { GraphReads } from "../graph.js";
import type { Subgraph } from "../subgraph.js";
import type { ModelAnswer, ModelQuery } from "./config.js";

export const askedModels = ({ spec, features }: Subgraph, ids: Record<string, string>): ModelQuery[] =>
  features.flatMap(({ key, model, query: { entity, windowMs, excludeCurrent } }) =>
    model && Object.hasOwn(ids, entity) ? { subgraph: spec.name, key, model, entity, windowMs, excludeCurrent } : [],
  );

export function addModelReads(reads: GraphReads, asked: ModelQuery[], answers: ModelAnswer[] = []): void {
  for (const [at, { subgraph, key, model }] of asked.entries()) {
    const { score = null, failure } = answers[at] ?? {};
    const read = { sha256: model.sha256, ...(failure !== undefined && { failure }) };
    reads.features = { ...reads.features, [subgraph]: { ...own(reads.features, subgraph), [key]: score } };
    reads.models = { ...reads.models, [subgraph]: { ...own(reads.models, subgraph), [key]: read } };
  }
}

import { roundExact } from "../../core/decimal.js";
import { TroikaError } from "../../core/errors.js";
import { hashOf } from "../../core/hash.js";
import { nearestHint } from "../../core/nearest.js";
import type { SubgraphConfig } from "../config.js";
import type { Passage } from "./citation.js";
import { DEFAULT_MODEL, type EmbeddingsConfig } from "./config.js";
import { type CitationEdge, readEdges, writeEdges } from "./edges-file.js";
import { embedAll } from "./embed.js";
import { readPassages } from "./passages.js";

export const DEFAULT_TOP = 3;
export const DEFAULT_MIN_WEIGHT = 0.3;

/** Plain data, since the server hands it to another process. */
export interface ProposalRequest {
  dir: string;
  path: string;
  /** The name under which it is cited. */
  document: string;
  subgraphs: Record<string, Pick<SubgraphConfig, "rules" | "patterns">>;
  embeddings: EmbeddingsConfig;
  /** Only for the rules and patterns of this name. */
  rule?: string;
  /** The most passages for one rule. */
  top: number;
  minWeight: number;
}

export interface Proposals {
  passages: Passage[];
  edges: CitationEdge[];
}

interface Addition {
  document: string;
  passages: number;
  proposed: CitationEdge[];
  /** Confirmed edges whose text is no longer in the document. They are still cited. */
  outdated: CitationEdge[];
}

/** A model knows prose better than CEL, so a rule's own description stands in for its condition. */
function ruleTexts({ subgraphs, rule: only }: ProposalRequest) {
  const all = Object.entries(subgraphs).flatMap(([subgraph, { rules = [], patterns = [] }]) =>
    [...rules, ...patterns].map((rule) => {
      const action = "action" in rule ? rule.action : rule.trigger_action;
      const conditions =
        "action" in rule
          ? [rule.condition]
          : (rule.sequence ?? [rule]).map((step) => ("when" in step ? step.when : step.pattern_regex));
      const what = rule.description ?? conditions.join(" ").replace(/\binput\.|[^\p{L}\p{N}]+/gu, " ");
      const said = /^\w+\s+"(.*)"$/s.exec(action.trim())?.[1] ?? "";
      return { subgraph, rule: rule.name, text: `${rule.name.replaceAll("_", " ")}: ${what} ${said}`.trim() };
    }),
  );
  const chosen = all.filter(({ rule }) => rule === (only ?? rule));
  if (chosen.length > 0) return chosen;
  const message = only === undefined ? "The project has no rules." : `There is no rule "${only}".`;
  throw new TroikaError("NOT_FOUND", {
    message,
    hint: nearestHint(
      only ?? "",
      all.map(({ rule }) => rule),
      "Write the rules first.",
    ),
  });
}

const dot = (a: Float32Array, b: Float32Array) => a.reduce((sum, value, at) => sum + value * (b[at] ?? 0), 0);

/** For each rule, the passages of the document that are nearest to it in meaning. It changes no file. */
export async function proposeCitations(
  given: ProposalRequest,
  onProgress?: (done: number, total: number) => void,
): Promise<Proposals> {
  const { dir, path, document, embeddings, top, minWeight } = given;
  const rules = ruleTexts(given);
  const passages = await readPassages(path, document, dir);
  const texts = [...rules, ...passages].map(({ text }) => text);
  const vectors = await embedAll(texts, embeddings, dir, onProgress);
  const model = embeddings.model ?? DEFAULT_MODEL;
  const edges = rules.flatMap(({ subgraph, rule }, index) =>
    passages
      .map((passage, at) => ({
        passage,
        similarity: dot(vectors[index] as Float32Array, vectors[rules.length + at] as Float32Array),
      }))
      .filter(({ similarity }) => similarity >= minWeight)
      .sort((a, b) => b.similarity - a.similarity)
      .slice(0, top)
      .map(({ passage, similarity }): CitationEdge => {
        const id = hashOf([subgraph, rule, document, passage.text]).slice(-10);
        return { id, status: "proposed", subgraph, rule, weight: roundExact(similarity, 3), model, ...passage };
      }),
  );
  return { passages, edges: [...new Map(edges.map((edge) => [edge.id, edge])).values()] };
}

/** Replaces the document's open proposals. What a person has judged stays, and follows its text if that has moved. */
export function recordProposals({ dir, document, rule }: ProposalRequest, { passages, edges }: Proposals): Addition {
  const isRedone = (edge: CitationEdge) => edge.document === document && edge.rule === (rule ?? edge.rule);
  const kept = readEdges(dir).filter((edge) => edge.status !== "proposed" || !isRedone(edge));
  const outdated: CitationEdge[] = [];
  for (const edge of kept.filter(isRedone)) {
    const same = passages.filter(({ text }) => text === edge.text);
    const now = same.find(({ article }) => article === edge.article) ?? same[0];
    if (now) Object.assign(edge, { article: now.article, page: now.page });
    else if (edge.status === "confirmed") outdated.push(edge);
  }
  const proposed = edges.filter(({ id }) => !kept.some((edge) => edge.id === id));
  writeEdges(dir, [...kept, ...proposed]);
  return { document, passages: passages.length, proposed, outdated };
}

import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { TroikaError } from "../../core/errors.js";
import { derivedUuid } from "../../core/hash.js";
import { own } from "../../core/json.js";
import { nearestHint } from "../../core/nearest.js";
import { locateAll, ProjectError } from "../../project/errors.js";
import { CITATIONS_FILE } from "../../project/load.js";
import type { Problem } from "../../project/problem.js";
import { checkShape } from "../../project/shape.js";
import { readText } from "../../project/text-file.js";
import { parseYaml } from "../../project/yaml.js";
import type { SubgraphSpec } from "../spec.js";
import type { Citation } from "./citation.js";

export const STATUSES = ["proposed", "confirmed", "rejected"] as const;

const MAX_FILE_MB = 32;
const HEADER = `# The passages that rules cite. \`troika evidence\` rewrites this file; keep it in version control.
# Only a confirmed edge is cited. A rejected one stays, so that it is not proposed again.
`;

const text = z.string().min(1);
export const edgeShape = z.strictObject({
  id: text,
  status: z.enum(STATUSES),
  by: text.optional(),
  subgraph: text,
  rule: text,
  weight: z.number().min(0).max(1),
  model: text.optional(),
  document: text,
  article: text.optional(),
  page: z.int().min(1).optional(),
  text,
});

/** From a rule or a pattern to a passage. `by` confirmed or rejected it, and `model` weighed it. */
export type CitationEdge = z.infer<typeof edgeShape>;

/** The edges in a project's evidence.yaml, which need not exist. */
export function readEdges(dir: string): CitationEdge[] {
  const file = join(dir, CITATIONS_FILE);
  if (!existsSync(file)) return [];
  const { data, locate } = parseYaml(readText(file, CITATIONS_FILE, MAX_FILE_MB), CITATIONS_FILE);
  const problems: Problem[] = [];
  const shape = z.strictObject({ edges: z.array(edgeShape).default([]) });
  const source = { data: (data ?? {}) as Record<string, never>, locate };
  const read = checkShape(shape, source, (path, message, hint) => problems.push({ path, message, hint }));
  if (!read) throw new ProjectError(locateAll(source, problems), [file]);
  return read.edges;
}

/** Replaces the file in one step, so that a server which watches it never reads half. */
export function writeEdges(dir: string, edges: CitationEdge[]): void {
  const file = join(dir, CITATIONS_FILE);
  const temporary = `${file}.${process.pid}.tmp`;
  writeFileSync(
    temporary,
    HEADER + stringify({ edges: edges.map((edge) => edgeShape.parse(edge)) }, { lineWidth: 120 }),
  );
  renameSync(temporary, file);
}

export const edgesWhere = (dir: string, { status, rule }: { status?: string; rule?: string }): CitationEdge[] =>
  readEdges(dir).filter((edge) => edge.status === (status ?? edge.status) && edge.rule === (rule ?? edge.rule));

/** Confirms or rejects all of these edges, or none if an id is wrong. */
export function judgeEdges(dir: string, ids: string[], status: CitationEdge["status"], by: string): CitationEdge[] {
  const edges = readEdges(dir);
  const unknown = ids.find((id) => !edges.some((edge) => edge.id === id));
  if (unknown !== undefined) {
    const hint = nearestHint(
      unknown,
      edges.map(({ id }) => id),
      "`troika evidence list` shows the ids.",
    );
    throw new TroikaError("NOT_FOUND", { message: `There is no evidence edge "${unknown}".`, hint });
  }
  const judged = edges.filter(({ id }) => ids.includes(id));
  for (const edge of judged) Object.assign(edge, { status, by });
  writeEdges(dir, edges);
  return judged;
}

export const hasRule = ({ rules = [], patterns = [] }: Pick<SubgraphSpec, "rules" | "patterns">, rule: string) =>
  [...rules, ...patterns].some(({ name }) => name === rule);

/** The subgraph with its confirmed passages, which then count towards its version and are stored with its runs. */
export function withCitations(spec: SubgraphSpec, edges: CitationEdge[]): SubgraphSpec {
  let citations: Record<string, Citation[]> | undefined;
  for (const { status, subgraph, rule, document, article, page, text, weight } of edges) {
    if (status !== "confirmed" || subgraph !== spec.name || !hasRule(spec, rule)) continue;
    const place = { document, ...(article && { article }), ...(page && { page }) };
    const citation = { uuid: derivedUuid("passage", document, article ?? "", text), ...place, text, weight };
    citations = { ...citations, [rule]: [...(own(citations, rule) ?? []), citation] };
  }
  return citations ? { ...spec, citations } : spec;
}

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { AuditStore } from "../../audit/store.js";
import { TroikaError } from "../../core/errors.js";
import { edgesWhere, judgeEdges, STATUSES } from "../../graph/citations/edges-file.js";
import {
  DEFAULT_MIN_WEIGHT,
  DEFAULT_TOP,
  type ProposalRequest,
  recordProposals,
} from "../../graph/citations/propose.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import { COUNT, listOf, NUMBER, objectOf, oneOfTexts, TEXT } from "../../harness/protocols/http/shapes.js";
import { identifier } from "../shapes.js";

export interface CitationParts {
  current(): { source: { dir: string }; config: Pick<ProposalRequest, "subgraphs" | "embeddings"> };
  reload(): Promise<void>;
  store: AuditStore;
}

const EDGE = objectOf(
  {
    id: TEXT,
    status: oneOfTexts(...STATUSES),
    subgraph: TEXT,
    rule: TEXT,
    weight: NUMBER,
    document: TEXT,
    text: TEXT,
  },
  { by: TEXT, model: TEXT, article: TEXT, page: COUNT },
);

export function citationRoutes({ current, reload, store }: CitationParts): Route[] {
  let isStudying = false;

  async function add(content: Buffer, asked: Pick<ProposalRequest, "document" | "rule" | "top" | "minWeight">) {
    const folder = await mkdtemp(join(tmpdir(), "troika-"));
    try {
      const { source, config } = current();
      const { subgraphs, embeddings } = config;
      const given = { ...asked, dir: source.dir, path: join(folder, "document"), subgraphs, embeddings };
      await writeFile(given.path, content);
      const { proposeInChild } = await import("../../graph/citations/propose-in-child.js");
      return recordProposals(given, await proposeInChild(given));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  const verdict = (verb: "confirm" | "reject", summary: string) =>
    route({
      method: "POST",
      path: `/v1/admin/evidence/{id}/${verb}` as const,
      access: ["analyst"],
      id: `${verb}Evidence`,
      summary,
      returns: EDGE,
      async handle({ params, operator }) {
        const [edge] = judgeEdges(current().source.dir, [params.id], `${verb}ed`, operator.name);
        await store.journalAction({ action: `${verb}_evidence`, by: operator.name, detail: { id: params.id } });
        await reload().catch((cause) => {
          const message = `The edge is ${verb}ed, but the project's files have a fault, so the old version stays live.`;
          throw new TroikaError("CONFLICT", { message, hint: "Run `troika check`.", cause });
        });
        return edge;
      },
    });

  return [
    route({
      method: "GET",
      path: "/v1/admin/evidence",
      access: ["analyst", "auditor"],
      id: "listEvidence",
      summary: "The edges from rules to passages.",
      query: z.strictObject({ status: z.enum(STATUSES).optional(), rule: identifier.optional() }),
      returns: objectOf({ edges: listOf(EDGE) }),
      handle: ({ query }) => ({ edges: edgesWhere(current().source.dir, query) }),
    }),
    route({
      method: "POST",
      path: "/v1/admin/evidence",
      access: ["analyst"],
      id: "addEvidence",
      summary: "Cut a PDF, Markdown or text file into passages, and propose edges to them.",
      query: z.strictObject({
        document: identifier.describe("The file's name, which gives its kind and is cited."),
        rule: identifier.optional(),
        top: z.coerce.number().int().min(1).max(100).default(DEFAULT_TOP),
        min_weight: z.coerce.number().min(0).max(1).default(DEFAULT_MIN_WEIGHT),
      }),
      openapi: () => ({ requestBody: { required: true, content: { "application/octet-stream": {} } } }),
      returns: objectOf({ document: TEXT, passages: COUNT, proposed: listOf(EDGE), outdated: listOf(EDGE) }),
      async handle({ query: { min_weight, ...asked }, bytes }) {
        const content = await bytes();
        if (isStudying) {
          throw new TroikaError("CONFLICT", {
            message: "Another document is being read.",
            hint: "Send one at a time.",
          });
        }
        isStudying = true;
        return add(content, { ...asked, minWeight: min_weight }).finally(() => {
          isStudying = false;
        });
      },
    }),
    verdict("confirm", "Confirm an edge: its rule cites the passage from now on."),
    verdict("reject", "Reject an edge: it is neither cited nor proposed again."),
  ];
}

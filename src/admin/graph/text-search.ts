import { z } from "zod";
import { STATUSES } from "../../graph/citations/edges-file.js";
import { typeName } from "../../graph/links/config.js";
import { DEFAULT_RESULTS, INDEX_STATES, MAX_RESULTS, SEARCHED, type TextSearch } from "../../graph/search/port.js";
import { MAX_QUERY_LENGTH } from "../../graph/search/text.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import { COUNT, FLAG, listOf, objectOf, oneOfTexts, TEXT } from "../../harness/protocols/http/shapes.js";
import { textUpTo } from "../shapes.js";

const EDGE = objectOf({ id: TEXT, status: oneOfTexts(...STATUSES), subgraph: TEXT, rule: TEXT });
const PASSAGE = objectOf({ document: TEXT, text: TEXT, edges: listOf(EDGE) }, { article: TEXT, page: COUNT });

export const textSearchRoutes = (textSearch: TextSearch): Route[] => [
  route({
    method: "GET",
    path: "/v1/admin/search",
    access: ["analyst", "auditor"],
    id: "searchText",
    summary: "The entities whose ids hold a text, and the passages that hold its words, best first.",
    query: z.strictObject({
      text: textUpTo(MAX_QUERY_LENGTH).min(1),
      only: z.enum(SEARCHED).optional().describe("Default: both."),
      type: typeName.optional().describe("Only entities of this type."),
      limit: z.coerce.number().int().min(1).max(MAX_RESULTS).default(DEFAULT_RESULTS).describe("Of each kind."),
    }),
    returns: objectOf({
      entities: listOf(objectOf({ type: TEXT, id: TEXT })),
      passages: listOf(PASSAGE),
      served_by: oneOfTexts("index", "store"),
      cut_short: FLAG,
    }),
    handle: ({ query }) => textSearch.search(query),
  }),
  route({
    method: "GET",
    path: "/v1/admin/search/status",
    access: ["analyst", "auditor", "admin"],
    id: "getSearchStatus",
    summary: "Whether the search index is up, and how far it is behind the store.",
    returns: objectOf({ state: oneOfTexts(...INDEX_STATES) }, { index: TEXT, changes_behind: COUNT, reason: TEXT }),
    handle: () => textSearch.status(),
  }),
];

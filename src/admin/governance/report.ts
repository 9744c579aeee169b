import { z } from "zod";
import { parseInstant } from "../../core/time.js";
import { MINED_FROM } from "../../governance/mining/miner.js";
import { reportOutline } from "../../governance/reports/outline.js";
import { PERIODS, type Reporter } from "../../governance/reports/reporter.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import {
  COUNT,
  FLAG,
  listOf,
  NUMBER,
  objectOf,
  oneOfTexts,
  orNull,
  TEXT,
  TIME,
} from "../../harness/protocols/http/shapes.js";
import { format, pageOf } from "../audit/audit.js";
import { identifier, instant } from "../shapes.js";

const CHECK = objectOf({
  name: oneOfTexts("rate_limit_refusals", "conflict_rate", "steps_exceeded_rate", "evidence_coverage"),
  agent: orNull(TEXT),
  value: orNull(NUMBER),
  limit: NUMBER,
  flagged: FLAG,
});

const AGENT = objectOf({
  agent: TEXT,
  runs: COUNT,
  decided_by: objectOf({ graph: COUNT, model: COUNT, fallback: COUNT }),
  conflicts: listOf(objectOf({ rule: TEXT, against: TEXT, runs: COUNT })),
  states: listOf(objectOf({ state: TEXT, total_ms: COUNT, share: orNull(NUMBER) })),
  dead_rules: listOf(
    objectOf({ subgraph: TEXT, name: TEXT, kind: oneOfTexts("rule", "guard", "pattern"), unknown: COUNT }),
  ),
  drift: orNull(
    listOf(
      objectOf({ name: TEXT, psi: NUMBER, shifted: FLAG, median_before: orNull(NUMBER), median_now: orNull(NUMBER) }),
    ),
  ),
  candidates: orNull(
    listOf(objectOf({ from: oneOfTexts(...MINED_FROM), subgraph: TEXT, gain: TEXT, conditions: listOf(TEXT) })),
  ),
});

const REPORT = objectOf({
  ok: FLAG,
  period: oneOfTexts(...PERIODS),
  from: TIME,
  to: TIME,
  checks: listOf(CHECK),
  refusals: listOf(
    objectOf({ from: TIME, refusals: COUNT, sources: listOf(objectOf({ source: TEXT, refusals: COUNT })) }),
  ),
  agents: listOf(AGENT),
  staged: listOf(objectOf({ subgraph: TEXT, version: COUNT, author: TEXT, note: orNull(TEXT) })),
});

export const reportRoutes = (reporter: Reporter): Route[] => [
  route({
    method: "GET",
    path: "/v1/admin/report",
    access: ["analyst", "approver", "auditor"],
    id: "getReport",
    summary: "The routine checks over the last 1, 7 or 30 days: as JSON, text or a page.",
    query: z.strictObject({
      period: z.enum(PERIODS).default("daily"),
      until: instant.optional().describe("Where the period ends. Default: now."),
      agent: identifier.optional(),
      mine: z.enum(["true", "false"]).default("false").describe("Look for new candidates, which can take minutes."),
      format,
    }),
    returns: REPORT,
    async handle({ query: { format, mine, until, ...query }, reply }) {
      const report = await reporter.report({ ...query, mine: mine === "true", until: parseInstant(until) });
      return format === "json" ? report : pageOf(reply, format, reportOutline(report));
    },
  }),
];

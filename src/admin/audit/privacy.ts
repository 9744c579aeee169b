import { z } from "zod";
import type { AuditLog } from "../../audit/audit-log.js";
import { eraseSubject } from "../../audit/erase.js";
import { type Route, route } from "../../harness/protocols/http/route.js";
import { ANY_OBJECT, COUNT, FLAG, listOf, objectOf, orNull, TEXT } from "../../harness/protocols/http/shapes.js";
import { note, RECORDED, recorded, subject } from "../shapes.js";

const HOLD = objectOf({
  id: TEXT,
  entity: orNull(TEXT),
  entity_id: orNull(TEXT),
  reason: TEXT,
  placed_by: TEXT,
  placed_at: COUNT,
});

export const privacyRoutes = (auditLog: AuditLog): Route[] => [
  route({
    method: "POST",
    path: "/v1/admin/erasures",
    access: ["admin"],
    id: "eraseSubject",
    summary: "Erase a user, or another entity, for good.",
    body: z.strictObject({
      subject,
      include_mentions: z.boolean().default(false).describe("Also erase others' sessions in which the id stands."),
      dry_run: z.boolean().default(false).describe("Only count the sessions."),
    }),
    returns: objectOf(
      {
        ...Object.fromEntries(
          ["sessions", "runs", "events", "held", "memories", "list_entries"].map((key) => [key, COUNT]),
        ),
        unsettled_writes: listOf(ANY_OBJECT),
        mentions: ANY_OBJECT,
      },
      { search_index: objectOf({ erased: FLAG }, { reason: TEXT }) },
    ),
    handle: ({ body, operator }) =>
      eraseSubject(auditLog, {
        ...body.subject,
        includeMentions: body.include_mentions,
        dryRun: body.dry_run,
        by: operator.name,
      }),
  }),
  route({
    method: "GET",
    path: "/v1/admin/holds",
    access: ["auditor", "admin"],
    id: "listHolds",
    summary: "The legal holds.",
    returns: objectOf({ holds: listOf(HOLD) }),
    handle: async () => ({ holds: await auditLog.store.listHolds() }),
  }),
  route({
    method: "POST",
    path: "/v1/admin/holds",
    access: ["admin"],
    id: "placeHold",
    summary: "Forbid erasure and retention: of one subject or, with none, of everything.",
    body: z.strictObject({ subject: subject.optional(), reason: note.min(1) }),
    returns: HOLD,
    handle: ({ body, operator }) => auditLog.store.placeHold({ ...body, by: operator.name }),
  }),
  route({
    method: "DELETE",
    path: "/v1/admin/holds/{id}",
    access: ["admin"],
    id: "releaseHold",
    summary: "Release a legal hold.",
    returns: RECORDED,
    handle: ({ params, operator }) => recorded(auditLog.store.releaseHold({ id: params.id, by: operator.name })),
  }),
];

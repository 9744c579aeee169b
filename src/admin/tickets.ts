import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { TroikaError } from "../core/errors.js";
import { sha256 } from "../core/hash.js";
import { ROLES } from "../harness/config.js";
import { bearerKey } from "../harness/identity/identity.js";
import { type Route, route } from "../harness/protocols/http/route.js";
import { objectOf, TEXT } from "../harness/protocols/http/shapes.js";

const LIFE_MS = 3_600_000;
const MAX_TICKETS = 1000;

/** A browser's history keeps a link even after the page has replaced it, so a link carries a ticket and not the key. */
export function ticketRoutes(): Route[] {
  const keys = new LRUCache<string, string>({ max: MAX_TICKETS, ttl: LIFE_MS });
  return [
    route({
      method: "POST",
      path: "/v1/admin/tickets",
      access: ROLES,
      id: "createTicket",
      summary: "A ticket for the link /console/#ticket=TICKET. It works once, within an hour, on this process.",
      returns: objectOf({ ticket: TEXT }),
      handle({ header }) {
        const ticket = randomBytes(24).toString("hex");
        keys.set(sha256(ticket), bearerKey(header("authorization")));
        return { ticket };
      },
    }),
    route({
      method: "POST",
      path: "/v1/sign-in",
      access: "public",
      id: "redeemTicket",
      summary: "Spend a ticket, and get the key of the operator who made it.",
      body: z.strictObject({ ticket: z.string().max(100) }),
      returns: objectOf({ key: TEXT }),
      handle({ body, reply }) {
        const hash = sha256(body.ticket);
        const key = keys.get(hash);
        keys.delete(hash);
        if (key === undefined) {
          throw new TroikaError("NOT_FOUND", {
            message: "This ticket has been used, or has expired.",
            hint: "Sign in with an operator's key.",
          });
        }
        reply.header("cache-control", "no-store");
        return { key };
      },
    }),
  ];
}

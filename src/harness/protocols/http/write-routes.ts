import { z } from "zod";
import type { Runs } from "../../../loop/api.js";
import { type HttpPlugin, route } from "./route.js";
import { objectOf, oneOfTexts, TEXT } from "./shapes.js";

const settlement = z.strictObject({
  tool: z.string().min(1).max(64),
  ref: z
    .union([z.string().min(1).max(500), z.int().transform(String)])
    .describe("The service's own name for the write, as `outcome.ref` reads it, or the write's idempotency key."),
  status: z.enum(["applied", "failed"]),
});

export const writeRoutes = (runs: Runs): HttpPlugin => ({
  routes: [
    route({
      method: "POST",
      path: "/v1/writes/settle",
      access: "other",
      id: "settleWrite",
      summary: "Settle a pending or unknown write, or reverse an applied one. Repeats and early arrivals are safe.",
      body: settlement,
      returns: objectOf({ result: oneOfTexts("settled", "unchanged", "kept") }, { id: TEXT, status: TEXT }),
      handle: ({ body, principal }) =>
        runs.settle(body, {
          by: `source:${principal.caller.source}`,
          agents: principal.agents().map(({ name }) => name),
        }),
    }),
  ],
});

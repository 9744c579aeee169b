import { ROLES } from "../harness/config.js";
import { type HttpPlugin, route } from "../harness/protocols/http/route.js";
import { TEXT } from "../harness/protocols/http/shapes.js";
import type { Metrics } from "./metrics.js";

export const metricsRoute = (metrics: Metrics, isOpen: boolean): HttpPlugin => ({
  routes: [
    route({
      method: "GET",
      path: "/metrics",
      access: isOpen ? "public" : ROLES,
      id: "metrics",
      summary: "This replica's metrics, for Prometheus.",
      openapi: () => ({
        responses: { 200: { description: "The metrics.", content: { "text/plain": { schema: TEXT } } } },
      }),
      async handle({ reply }) {
        const text = await metrics.scrape();
        reply.type(metrics.contentType);
        return text;
      },
    }),
  ],
});

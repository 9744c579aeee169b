import type { z } from "zod";
import { exchange, sharedPool } from "../exchange.js";
import { failed, safeMessage } from "../failures.js";
import { LateCalls } from "../late-calls.js";
import { MAX_RESPONSE_BYTES } from "../result.js";
import type { Transport } from "../transport.js";
import type { httpConfig } from "../transport-config.js";
import { answerOutcome } from "./answer.js";
import { requestBuilder } from "./request.js";

export async function openHttp(config: z.output<typeof httpConfig>, isQuery: boolean): Promise<Transport> {
  const pool = await sharedPool();
  const build = requestBuilder(config, isQuery);
  const lateCalls = new LateCalls();
  return {
    async call(args, context, onLate) {
      let request: ReturnType<typeof build>;
      try {
        request = build(args, context);
      } catch (error) {
        return failed({ code: "BAD_ARGUMENTS", message: safeMessage(error), ambiguous: false, transient: false });
      }
      let sent = false;
      const send = async (signal: AbortSignal) => {
        const answer = await exchange(pool, request, signal, MAX_RESPONSE_BYTES, () => {
          sent = true;
        });
        return answerOutcome(answer, isQuery || config.method === "GET", signal);
      };
      return lateCalls.run(context.signal, () => sent, send, onLate);
    },
    close: async () => lateCalls.close(),
  };
}

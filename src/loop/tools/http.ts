import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { z } from "zod";
import { type Exchange, exchange, sharedPool } from "./exchange.js";
import { aborted, failed, faultName, networkFault, safeMessage, statusFailure } from "./failures.js";
import { requestBuilder } from "./http-request.js";
import { dataFromText, MAX_RESPONSE_BYTES } from "./result.js";
import type { ToolOutcome, ToolSuccess, Transport } from "./transport.js";
import type { httpConfig } from "./transport-config.js";

const PREVIEW_BYTES = 2048;
const TOO_LARGE = `The answer is larger than ${MAX_RESPONSE_BYTES / 2 ** 20} MB.`;
const decoder = new TextDecoder();
const inflate = promisify(gunzip);

export async function openHttp(config: z.output<typeof httpConfig>, isQuery: boolean): Promise<Transport> {
  const pool = await sharedPool();
  const build = requestBuilder(config, isQuery);
  return {
    async call(args, context) {
      let request: ReturnType<typeof build>;
      try {
        request = build(args, context);
      } catch (error) {
        return failed({ code: "BAD_ARGUMENTS", message: safeMessage(error), ambiguous: false, transient: false });
      }
      const answer = await exchange(pool, request, context.signal, MAX_RESPONSE_BYTES);
      return outcomeOf(answer, isQuery || config.method === "GET", context.signal);
    },
    async close() {},
  };
}

async function outcomeOf(answer: Exchange, needsBody: boolean, signal: AbortSignal): Promise<ToolOutcome> {
  const { status, end, sent } = answer;
  const interrupted = () => (end === "aborted" ? aborted(signal, sent) : networkFault(faultName(answer.error), sent));
  if (status === undefined) return interrupted();
  if (status >= 300) return statusFailure(status, (await readBody(answer)).data);
  // A 2xx says that the action is done, whatever becomes of the body. But a query is made for its body alone.
  if (needsBody && (end === "aborted" || end === "failed")) return interrupted();
  return { ok: true, ...(await readBody(answer)) };
}

async function readBody({ chunks, encoding, end }: Exchange): Promise<ToolSuccess> {
  const zipped = encoding === "gzip" && chunks.length > 0;
  if (end !== "complete") {
    const reason = end === "too_large" ? TOO_LARGE : "The answer was cut off.";
    return incomplete(reason, zipped ? "" : previewOf(chunks));
  }
  let bytes = Buffer.concat(chunks);
  try {
    if (zipped) bytes = await inflate(bytes, { maxOutputLength: MAX_RESPONSE_BYTES });
  } catch (error) {
    return incomplete(error instanceof RangeError ? TOO_LARGE : "The answer is not valid gzip.", "");
  }
  return { data: dataFromText(decoder.decode(bytes)) };
}

// In stream mode, the decoder holds back a character that the cut has split.
const previewOf = (chunks: Buffer[]): string =>
  new TextDecoder().decode(Buffer.concat(chunks).subarray(0, PREVIEW_BYTES), { stream: true });

const incomplete = (reason: string, preview: string): ToolSuccess => ({
  data: { truncated: true, reason, preview },
  incomplete: true,
});

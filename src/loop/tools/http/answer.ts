import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { Exchange } from "../exchange.js";
import { aborted, faultName, headerIn, networkFault, statusFailure } from "../failures.js";
import { dataFromText, MAX_RESPONSE_BYTES } from "../result.js";
import type { ToolOutcome, ToolSuccess } from "../transport.js";

const PREVIEW_BYTES = 2048;
const TOO_LARGE = `The answer is larger than ${MAX_RESPONSE_BYTES / 2 ** 20} MB.`;
const BYTE_ORDER_MARKS = { efbbbf: "utf-8", feff: "utf-16be", fffe: "utf-16le" };
const inflate = promisify(gunzip);

export async function answerOutcome(answer: Exchange, needsBody: boolean, signal: AbortSignal): Promise<ToolOutcome> {
  const { status, end, sent } = answer;
  const interrupted = () => (end === "aborted" ? aborted(signal, sent) : networkFault(faultName(answer.error), sent));
  if (status === undefined) return interrupted();
  if (status < 200 || status >= 300) return statusFailure(status, (await readBody(answer)).data, answer.headers);
  // A 2xx stands, whatever becomes of the body. But a query is made for its body alone.
  if (needsBody && (end === "aborted" || end === "failed")) return { ...interrupted(), status };
  return { ok: true, status, ...(await readBody(answer)) };
}

async function readBody({ chunks, encoding, end, headers }: Exchange): Promise<ToolSuccess> {
  const zipped = encoding === "gzip" && chunks.length > 0;
  const contentType = headerIn(headers, "content-type");
  let bytes = Buffer.concat(chunks);
  if (end !== "complete") {
    const reason = end === "too_large" ? TOO_LARGE : "The answer was cut off.";
    return incomplete(reason, zipped ? "" : decode(bytes.subarray(0, PREVIEW_BYTES), contentType, false));
  }
  try {
    if (zipped) bytes = await inflate(bytes, { maxOutputLength: MAX_RESPONSE_BYTES });
  } catch (error) {
    return incomplete(error instanceof RangeError ? TOO_LARGE : "The answer is not valid gzip.", "");
  }
  return { data: dataFromText(decode(bytes, contentType, true)) };
}

function decode(bytes: Buffer, contentType: string | undefined, isWhole: boolean): string {
  const start = bytes.toString("hex", 0, 3);
  const marked = Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1];
  const decoder = decoderFor(marked ?? /;\s*charset\s*=\s*"?([^\s";,]+)/i.exec(contentType ?? "")?.[1]);
  // Stream mode holds back a character that a cut has split. Without it, some releases of Node also misread
  // windows-1252, and lose its euro sign.
  const stream = !isWhole || decoder.encoding !== "utf-8";
  return decoder.decode(bytes, { stream }) + (isWhole ? decoder.decode() : "");
}

function decoderFor(charset: string | undefined) {
  try {
    return new TextDecoder(charset);
  } catch {
    // The service has acted by now, so a name that nobody knows is no reason to fail.
    return new TextDecoder();
  }
}

const incomplete = (reason: string, preview: string): ToolSuccess => ({
  data: { truncated: true, reason, preview },
  incomplete: true,
});

import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { messageOf, TroikaError } from "../../core/errors.js";
import { isObject, jsonIn } from "../../core/json.js";
import { undici } from "../../core/lazy.js";
import type { SearchConfig } from "./config.js";

/** Making an index waits up to 30 s for its shards. */
const UPKEEP_TIMEOUT_MS = 40_000;
/** As while a shard starts, which it does when another replica has just made the index. */
const BUSY = [429, 503];
const RETRY_MS = 200;
const MAX_RETRIES = 100;
const MAX_ANSWER_BYTES = 16 * 2 ** 20;

/** The server did not answer, or refused. `type` is its own name for the fault. */
export class SearchFault extends TroikaError {
  readonly type: string | undefined;

  constructor(url: string, what: string, type?: string) {
    super("SERVICE_UNAVAILABLE", {
      message: `The search server at ${url} ${what}.`,
      hint: "Check `search` in troika.yaml, that the server runs, and that this user may manage the indexes.",
    });
    this.type = type;
  }
}

export const isFault = (error: unknown, type: string): boolean => error instanceof SearchFault && error.type === type;

interface Call {
  /** A list is sent as lines. */
  body?: object;
  /** Somebody waits for it, and the store can answer in its place. */
  isLookUp?: boolean;
}

function authorizationOf({ username, password = "" }: SearchConfig): Record<string, string> {
  return username ? { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}` } : {};
}

/** Each maker's own client refuses the other's server, and the few calls that Troika makes are the same on both. */
export function searchClient(config: SearchConfig) {
  const url = config.url.replace(/\/+$/, "");
  // Loaded here, so that a project without a search server starts without it.
  const dispatcher = new (undici().Agent)({ maxResponseSize: MAX_ANSWER_BYTES });
  const { origin, pathname } = new URL(url);
  const fault = (what: string, type?: string) => new SearchFault(url, what, type);

  async function exchange(method: string, path: string, { body, isLookUp }: Call) {
    const isLines = Array.isArray(body);
    const timeoutMs = isLookUp ? config.timeout_ms : Math.max(config.timeout_ms, UPKEEP_TIMEOUT_MS);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const response = await dispatcher.request({
        origin,
        path: pathname.replace(/\/$/, "") + path,
        method,
        signal,
        headers: { ...authorizationOf(config), "content-type": `application/${isLines ? "x-ndjson" : "json"}` },
        body: isLines ? body.map((line) => `${JSON.stringify(line)}\n`).join("") : JSON.stringify(body),
      });
      return { status: response.statusCode, answer: jsonIn(await response.body.text()) };
    } catch (error) {
      if (signal.aborted) throw fault(`did not answer in ${timeoutMs} ms`);
      throw fault(`cannot be reached: ${messageOf(error) || (error as NodeJS.ErrnoException).code}`);
    }
  }

  return {
    fault,
    /** The server's reason for a refusal is left out, since it may quote an id. */
    async call<Answer>(method: string, path: string, shape: z.ZodType<Answer>, call: Call = {}): Promise<Answer> {
      let { status, answer } = await exchange(method, path, call);
      for (let retry = 0; BUSY.includes(status) && !call.isLookUp && retry < MAX_RETRIES; retry++) {
        await sleep(RETRY_MS);
        ({ status, answer } = await exchange(method, path, call));
      }
      const { error, found } = isObject(answer) ? answer : {};
      const type = isObject(error) && typeof error.type === "string" ? error.type : undefined;
      if (status >= 300 && found !== false) throw fault(`answered ${status}${type ? ` (${type})` : ""}`, type);
      const read = shape.safeParse(answer);
      if (read.success) return read.data;
      throw fault("gave an answer that is not OpenSearch's or Elasticsearch's");
    },
    /** Calls under way fail. */
    close: () => dispatcher.destroy(),
  };
}

export type SearchClient = ReturnType<typeof searchClient>;

import { REFUSAL_STATUS, type RefusalCode, TroikaError } from "../../core/errors.js";
import {
  answerFrom,
  type Bundle,
  SUBGRAPH_FORMAT,
  type SubgraphRequest,
  subgraphRequest,
} from "../../graph/remote/protocol.js";

// This file and its imports use only what the web platform has, so that it runs on hosts without Node's modules.

const MAX_BODY_BYTES = 262_144;
const MIN_KEY_LENGTH = 16;

const TITLES: Partial<Record<RefusalCode, string>> = {
  BAD_REQUEST_SCHEMA: "Bad Request",
  UNAUTHENTICATED: "Unauthorized",
  NOT_FOUND: "Not Found",
  PAYLOAD_TOO_LARGE: "Payload Too Large",
  SERVICE_UNAVAILABLE: "Service Unavailable",
};

export interface SubgraphHandlerOptions {
  /** What `troika subgraph bundle` wrote, parsed. A function is called for each request, within its `timeout_ms`. */
  bundles: readonly object[] | (() => readonly object[] | Promise<readonly object[]>);
  /** Any one of them, as "Authorization: Bearer KEY", admits a caller. Give two during a rotation. */
  keys: readonly string[];
}

const refusal = (code: RefusalCode, message: string, hint: string) => new TroikaError(code, { message, hint });

function checked(bundles: readonly object[]): readonly Bundle[] {
  if (bundles.every((bundle) => (bundle as Partial<Bundle> | null)?.format === SUBGRAPH_FORMAT))
    return bundles as Bundle[];
  const message = `Each of \`bundles\` must be an object whose format is ${SUBGRAPH_FORMAT}.`;
  throw new TroikaError("BAD_USAGE", { message, hint: "Parse the file that `troika subgraph bundle` writes." });
}

async function readRequest(request: Request, name: string): Promise<SubgraphRequest> {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > MAX_BODY_BYTES) controller.error();
      else controller.enqueue(chunk);
    },
  });
  const hint =
    "Send a JSON object with subgraph_name and, optionally, query_nodes, required_edge_types and timeout_ms.";
  const body = await new Response(request.body?.pipeThrough(limit, { preventCancel: true })).json().catch(() => {
    throw bytes > MAX_BODY_BYTES
      ? refusal("PAYLOAD_TOO_LARGE", `The body is over ${MAX_BODY_BYTES} bytes.`, "Ask for fewer nodes at once.")
      : refusal("BAD_REQUEST_SCHEMA", "The body is not JSON.", hint);
  });
  const { data, error } = subgraphRequest.safeParse(body);
  if (data?.subgraph_name === name) return data;
  const errors = error?.issues
    .slice(0, 10)
    .map(({ path, message }) => ({ path: ["", ...path].join("/"), message })) ?? [
    { path: "/subgraph_name", message: "Must be the name in the URL" },
  ];
  const message = errors.map((each) => `${each.path || "The body"}: ${each.message}.`).join(" ");
  throw new TroikaError("BAD_REQUEST_SCHEMA", { message, hint, errors });
}

function problemResponse(error: TroikaError): Response {
  const code = error.code as RefusalCode;
  const status = REFUSAL_STATUS[code];
  const { message: detail, hint, errors } = error;
  const problem = { type: "about:blank", title: TITLES[code], status, detail, code, hint, errors };
  const headers = new Headers({ "content-type": "application/problem+json" });
  if (code === "UNAUTHENTICATED") headers.set("www-authenticate", "Bearer");
  if (code === "SERVICE_UNAVAILABLE") headers.set("retry-after", "1");
  return new Response(JSON.stringify(problem), { status, headers });
}

function nameIn(path: string): string | undefined {
  try {
    const [, name] = /\/subgraph\/([^/]+)$/.exec(path) ?? [];
    return name && decodeURIComponent(name);
  } catch {
    return undefined;
  }
}

/** Serves `POST /subgraph/{name}` and `GET /healthz`, under any prefix. It keeps no state, and sees no user's data. */
export function createSubgraphHandler(options: SubgraphHandlerOptions): (request: Request) => Promise<Response> {
  const { bundles, keys } = options;
  const isSound = (key: unknown) => typeof key === "string" && key.length >= MIN_KEY_LENGTH && /^[!-~]+$/.test(key);
  if (!Array.isArray(keys) || keys.length === 0 || !keys.every(isSound)) {
    const message = `A subgraph service needs keys of at least ${MIN_KEY_LENGTH} ASCII characters, without spaces.`;
    throw new TroikaError("BAD_USAGE", { message, hint: "`openssl rand -hex 24` makes one." });
  }
  if (typeof bundles !== "function") checked(bundles);
  let salt: string | undefined;

  /** Hashes under a secret salt are compared, so the time taken says nothing of how near a guess came. */
  async function admit(request: Request): Promise<void> {
    // Some hosts give no random values outside a request.
    salt ??= crypto.randomUUID();
    const digest = async (key: string) =>
      new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(salt + key))).join();
    const given = /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    if (given && (await Promise.all(keys.map(digest))).includes(await digest(given))) return;
    const message = given ? "The key is not known." : "The request has no key.";
    throw refusal("UNAUTHENTICATED", message, 'Send "Authorization: Bearer KEY", with one of this service\'s keys.');
  }

  function bundlesWithin(timeoutMs: number): Promise<readonly Bundle[]> {
    const late = `The bundles were not loaded within ${timeoutMs} ms.`;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(refusal("SERVICE_UNAVAILABLE", late, "Try again.")), timeoutMs);
      const load = async () => checked(typeof bundles === "function" ? await bundles() : bundles);
      load()
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  }

  async function answer(request: Request): Promise<object> {
    const path = new URL(request.url).pathname;
    if (["GET", "HEAD"].includes(request.method) && path.endsWith("/healthz")) return { status: "ok" };
    const name = request.method === "POST" ? nameIn(path) : undefined;
    if (!name) throw refusal("NOT_FOUND", "There is no such route.", "Use POST /subgraph/{name} or GET /healthz.");
    await admit(request);
    const query = await readRequest(request, name);
    const all = await bundlesWithin(query.timeout_ms);
    const bundle = all.find(({ subgraph_name }) => subgraph_name === name);
    if (bundle) return answerFrom(bundle, query);
    const served = all.map(({ subgraph_name }) => subgraph_name).join(", ");
    throw refusal("NOT_FOUND", `There is no subgraph "${name}".`, `These are served here: ${served}.`);
  }

  return async (request) => {
    try {
      return Response.json(await answer(request));
    } catch (error) {
      // Any other fault is the host's to log.
      if (error instanceof TroikaError && error.code in TITLES) return problemResponse(error);
      throw error;
    }
  };
}

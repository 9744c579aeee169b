import { z } from "zod";
import { TroikaError } from "../../core/errors.js";
import { hashOf, sha256 } from "../../core/hash.js";
import {
  type Bundle,
  SUBGRAPH_FORMAT,
  type SubgraphRequest,
  type SubgraphResponse,
} from "../../graph/remote/protocol.js";
import { basicAuthorization, exchange, type HttpRequest, sharedPool } from "../../loop/tools/exchange.js";
import type { RemoteSubgraphConfig } from "./config.js";

const MAX_MB = 64;
const LOAD_TIMEOUT_MS = 10_000;

const responseShape = z.looseObject({
  format: z.literal(SUBGRAPH_FORMAT),
  subgraph_name: z.string(),
  version: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  nodes: z.array(z.looseObject({ uuid: z.string(), type: z.string(), name: z.string() })),
  edges: z.array(z.looseObject({ source_node_id: z.string(), target_node_id: z.string(), type: z.string() })),
});

const STATUS_HINTS: Record<number, string> = {
  401: "Check `key`.",
  404: "Check the URL, and that the subgraph has the same name there.",
};

/** The message may be journaled and shown to a model, so it holds no address, and nothing that the other side wrote. */
export const remoteFault = (name: string, what: string, hint = "Check its URL, and that it is running.") =>
  new TroikaError("SERVICE_UNAVAILABLE", { message: `the remote subgraph "${name}" ${what}`, hint });

async function download(name: string, request: HttpRequest, timeoutMs: number): Promise<Buffer> {
  const pool = await sharedPool();
  const signal = AbortSignal.timeout(timeoutMs);
  const send = () => exchange(pool, request, signal, MAX_MB * 2 ** 20);
  const first = await send();
  // A kept connection may have been closed just then, and the request changes nothing.
  const { end, status = 0, chunks, error } = first.end === "failed" && first.sent ? await send() : first;
  if (end === "aborted") throw remoteFault(name, `did not answer within ${timeoutMs} ms`);
  if (end === "too_large") throw remoteFault(name, `sent more than ${MAX_MB} MB`);
  if (end === "failed")
    throw remoteFault(name, `could not be reached (${(error as { code?: string }).code ?? "no code"})`);
  if (status === 200) return Buffer.concat(chunks);
  const isRedirect = status >= 300 && status < 400;
  throw remoteFault(name, `answered HTTP ${status}`, isRedirect ? "Give the final URL." : STATUS_HINTS[status]);
}

function parseResponse(name: string, bytes: Buffer): SubgraphResponse {
  let response: SubgraphResponse;
  try {
    response = JSON.parse(bytes.toString());
    responseShape.parse(response);
  } catch {
    throw remoteFault(
      name,
      `sent something other than ${SUBGRAPH_FORMAT}`,
      "Check its URL, and its version of Troika.",
    );
  }
  if (response.subgraph_name === name) return response;
  throw remoteFault(name, "has another name at its URL", "Give it the name that it was bundled or served under.");
}

export async function askService({ service = "", key }: RemoteSubgraphConfig, query: SubgraphRequest) {
  const { subgraph_name: name, timeout_ms } = query;
  const { origin, pathname, search } = new URL(service);
  const request = {
    origin,
    path: `${pathname.replace(/\/$/, "")}/subgraph/${encodeURIComponent(name)}${search}`,
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify(query),
  };
  return parseResponse(name, await download(name, request, timeout_ms));
}

async function downloadBundle(name: string, { bundle = "", hash = "" }: RemoteSubgraphConfig) {
  const url = new URL(bundle);
  const request = {
    origin: url.origin,
    path: url.pathname + url.search,
    method: "GET",
    headers: basicAuthorization(url),
  };
  const bytes = await download(name, request, LOAD_TIMEOUT_MS);
  const found = sha256(bytes);
  if (found === hash.toLowerCase().replace(/^sha256:/, "")) return parseResponse(name, bytes);
  const hint = "The file at that URL is not the one that `hash` names. Find out why before you change `hash`.";
  throw remoteFault(name, `has the hash sha256:${found}`, hint);
}

/** The whole subgraph, from its service or its static bundle. */
export async function fetchBundle(name: string, remote: RemoteSubgraphConfig): Promise<Bundle> {
  const everything = { subgraph_name: name, query_nodes: [], required_edge_types: [], timeout_ms: LOAD_TIMEOUT_MS };
  const { definition, ...rest } = await (remote.service
    ? askService(remote, everything)
    : downloadBundle(name, remote));
  if (definition && hashOf(definition) === rest.version) return { ...rest, definition };
  throw remoteFault(
    name,
    "sent a definition that does not match its version",
    "Bundle it again, and do not edit the file.",
  );
}

import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { TroikaError } from "../core/errors.js";

/** The same from src/ and from dist/. */
const BUILT = new URL("../../dist/console/", import.meta.url);
const ASSET_NAME = /^[\w-]+\.\w+$/;
const NONCE_PLACEHOLDER = "NONCE_OF_THE_PAGE";

const TYPES: Record<string, string> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

/** The nonce is for the rule editor, which writes a style sheet of its own. */
const policyWith = (nonce: string) =>
  [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");

const HEADERS = {
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

const readBuilt = (path: string) => readFile(new URL(path, BUILT)).catch(() => undefined);

async function sendPage(_request: FastifyRequest, reply: FastifyReply) {
  const page = await readBuilt("index.html");
  if (!page) throw new TroikaError("NOT_FOUND", { message: "The console is not built.", hint: "Run `npm run build`." });
  const nonce = randomBytes(16).toString("base64");
  return reply
    .headers({ ...HEADERS, "content-security-policy": policyWith(nonce), "cache-control": "no-store" })
    .type("text/html; charset=utf-8")
    .send(page.toString().replace(NONCE_PLACEHOLDER, nonce));
}

/** Serves the console's files, which hold no data and need no key. */
export function serveConsole(app: FastifyInstance): void {
  // An asset's name holds its hash, so it never changes.
  const assets = new Map<string, { plain: Buffer; packed: Buffer }>();
  app.get("/console", (_request, reply) => reply.redirect("console/"));
  app.get("/console/", sendPage);
  app.get<{ Params: { name: string } }>("/console/assets/:name", async ({ params: { name }, headers }, reply) => {
    const type = ASSET_NAME.test(name) ? TYPES[extname(name)] : undefined;
    const plain = type && (assets.get(name)?.plain ?? (await readBuilt(`assets/${name}`)));
    if (!plain) return reply.callNotFound();
    const asset = assets.get(name) ?? { plain, packed: await promisify(gzip)(plain) };
    assets.set(name, asset);
    reply.headers({ ...HEADERS, "cache-control": "public, max-age=31536000, immutable", vary: "accept-encoding" });
    if (!/\bgzip\b(?!;\s*q=0(?![.\d]*[1-9]))/.test(headers["accept-encoding"] ?? ""))
      return reply.type(type).send(plain);
    return reply.type(type).header("content-encoding", "gzip").send(asset.packed);
  });
}

import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { canonicalJson } from "../../core/canonical-json.js";

/** What RFC 8410 puts before the 32 bytes of an Ed25519 key. */
const PKCS8_PREFIX = "302e020100300506032b657004220420";
const SPKI_PREFIX = "302a300506032b6570032100";
const SCHEME = "ed25519:";

export const publicKey = z.string().regex(/^ed25519:[0-9a-f]{64}$/, "A public key is ed25519: and 64 hex digits.");

/** The fields that signing adds to a statement. */
export const signedFields = { key: publicKey, signature: z.string().regex(/^[0-9a-f]{128}$/) };

interface Signed {
  key: string;
  signature: string;
}

export interface Signer {
  /** The public half. */
  key: string;
  sign<Statement extends { format: string }>(statement: Statement): Statement & Signed;
}

/** What a signature covers: the whole statement but itself. */
export const signedText = (statement: object): string => canonicalJson({ ...statement, signature: undefined });

export function signerFrom(seedHex: string): Signer {
  const secret = createPrivateKey({ key: Buffer.from(PKCS8_PREFIX + seedHex, "hex"), format: "der", type: "pkcs8" });
  const der = createPublicKey(secret).export({ format: "der", type: "spki" });
  const key = SCHEME + der.toString("hex").slice(SPKI_PREFIX.length);
  return {
    key,
    sign(statement) {
      const signature = sign(null, Buffer.from(signedText({ ...statement, key })), secret).toString("hex");
      return { ...statement, key, signature };
    },
  };
}

const keyObjects = new LRUCache<string, KeyObject>({
  max: 64,
  memoMethod: (key) =>
    createPublicKey({ key: Buffer.from(SPKI_PREFIX + key.slice(SCHEME.length), "hex"), format: "der", type: "spki" }),
});

/** Whether the key that a statement names has signed it. Whether that key is to be trusted is another matter. */
export const isSigned = (statement: Signed): boolean =>
  verify(
    null,
    Buffer.from(signedText(statement)),
    keyObjects.memo(statement.key),
    Buffer.from(statement.signature, "hex"),
  );

/** Undefined unless the text is such a statement, and its signature holds. */
export function readSigned<T extends Signed>(shape: z.ZodType<T>, text: string): T | undefined {
  try {
    const statement = shape.parse(JSON.parse(text));
    return isSigned(statement) ? statement : undefined;
  } catch {
    return undefined;
  }
}

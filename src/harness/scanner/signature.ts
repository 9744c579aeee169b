import { createPublicKey, type KeyObject, sign, verify } from "node:crypto";

const PREFIX = "ed25519:";

/** The key's 32 bytes in base64url, so that it fits on one line of a project. */
export const PUBLIC_KEY = /^ed25519:[\w-]{43}$/;

export const publicKeyOf = (privateKey: KeyObject): string =>
  `${PREFIX}${createPublicKey(privateKey).export({ format: "jwk" }).x}`;

export const signatureFile = (moduleFile: string): string => `${moduleFile}.sig`;

/** Plain Ed25519 over the file's bytes, in base64, so that other tools can make and check it. */
export const signatureOf = (bytes: Uint8Array, privateKey: KeyObject): string =>
  `${sign(null, bytes, privateKey).toString("base64")}\n`;

export function isSigned(bytes: Uint8Array, signature: string, publicKey: string): boolean {
  const key = createPublicKey({
    format: "jwk",
    key: { kty: "OKP", crv: "Ed25519", x: publicKey.slice(PREFIX.length) },
  });
  return verify(null, bytes, key, Buffer.from(signature, "base64"));
}

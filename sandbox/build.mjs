// Builds scanner.wasm, signs it, and pins the public key in the source: node sandbox/build.mjs [PRIVATE_KEY_FILE]
// Without a key file it signs with a new key, which is never stored. It needs `npm run build` first.
import { execFileSync } from "node:child_process";
import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { publicKeyOf, signatureFile, signatureOf } from "../dist/harness/scanner/signature.js";

const TARGET = "wasm32-unknown-unknown";
const MAX_MEMORY_BYTES = 64 * 2 ** 20;

const crate = import.meta.dirname;
const [keyFile] = process.argv.slice(2);
const key = keyFile ? createPrivateKey(readFileSync(keyFile)) : generateKeyPairSync("ed25519").privateKey;
const cargo = (args, env) =>
  execFileSync("cargo", [...args, "--locked"], {
    cwd: crate,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });

const { packages, target_directory } = JSON.parse(cargo(["metadata", "--format-version=1"]));
// Panic messages hold the paths of sources, which would make each machine's build differ.
const registry = dirname(dirname(packages.find(({ name }) => name === "regex").manifest_path));
const flags = [`--remap-path-prefix=${registry}=crates`, `-Clink-arg=--max-memory=${MAX_MEMORY_BYTES}`];
cargo(["build", "--release", `--target=${TARGET}`], { CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") });

const bytes = readFileSync(join(target_directory, TARGET, "release/troika_scanner.wasm"));
const file = join(crate, "scanner.wasm");
writeFileSync(file, bytes);
writeFileSync(signatureFile(file), signatureOf(bytes, key));
writeFileSync(
  join(crate, "../src/harness/scanner/pinned-key.ts"),
  `/** The key that signed sandbox/scanner.wasm. sandbox/build.mjs writes this file. */
export const PINNED_KEY = "${publicKeyOf(key)}";
`,
);

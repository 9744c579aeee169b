import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, runProgram } from "./programs.js";
import { tempFolder } from "./temp.js";

export const openssl = findProgram("openssl");

export async function selfSigned() {
  const cwd = tempFolder();
  const make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 1";
  const names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  await runProgram(openssl, [...make.split(" "), ...names], { cwd });
  return { "cert.pem": readFileSync(join(cwd, "cert.pem")), "key.pem": readFileSync(join(cwd, "key.pem")) };
}

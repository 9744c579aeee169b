// Moves the tools of troika.yaml from `http` to the functions of stripe-tools.ts.
import { readFileSync, writeFileSync } from "node:fs";

const file = new URL("troika.yaml", import.meta.url);
const STRIPE_BY_HTTP = /^ {4}http:\r?\n {6}url: "\$\{STRIPE_URL\}.*(?:\r?\n {6}.*)*/gm;

const project = readFileSync(file, "utf8");
writeFileSync(file, project.replace(STRIPE_BY_HTTP, "    module: stripe-tools.ts"));
console.log(`Moved ${project.match(STRIPE_BY_HTTP)?.length ?? 0} tools to stripe-tools.ts.`);

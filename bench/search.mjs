// Times the search index. Run it with: npm run build && node bench/search.mjs URL [ENTITIES]
// It makes an index of its own, and deletes it. SEARCH_USERNAME and SEARCH_PASSWORD are used if they are set.

import { deepStrictEqual } from "node:assert";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { openStore } from "../dist/runtime/store.js";
import { searchConfig } from "../dist/storage/search/config.js";
import { lookUps } from "../dist/storage/search/look-ups.js";
import { Mirror } from "../dist/storage/search/mirror.js";
import { median } from "./lib/report.mjs";

const [url, count = "100000"] = process.argv.slice(2);
const ENTITIES = Number(count);
const QUERIES = 21;
const { SEARCH_USERNAME: username, SEARCH_PASSWORD: password } = process.env;

const idOf = (n) => `U${String((n * 7919) % 100_000_007).padStart(9, "0")}`;

async function timed(work) {
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  const value = await work();
  const { user, system } = process.cpuUsage(cpu);
  return { value, wall: performance.now() - start, cpu: (user + system) / 1000 };
}

function report(name, times) {
  const ms = (key) => median(times.map((each) => each[key])).toFixed(1);
  console.log(`${name}: ${ms("wall")} ms, and ${ms("cpu")} ms of this process's CPU`);
}

const dir = mkdtempSync(join(tmpdir(), "troika-bench-"));
const store = await openStore(dir, "sqlite:store.db");
const mirror = new Mirror(store.search, searchConfig.parse({ url, username, password, timeout_ms: 60_000 }));
try {
  for (let from = 0; from < ENTITIES; from += 10_000) {
    const entities = Array.from({ length: Math.min(10_000, ENTITIES - from) }, (_, at) => idOf(from + at));
    const marks = entities.map((id) => ({ entity: { type: "user", id }, mark: "seen" }));
    await store.links.importMarks({ marks, remove: false, by: "bench" });
  }
  report(`rebuild of ${ENTITIES} entities`, [await timed(() => mirror.rebuild([]))]);

  const onFault = (fault) => {
    throw fault;
  };
  const ids = Array.from({ length: QUERIES }, (_, at) => idOf(Math.floor((at * ENTITIES) / QUERIES)));
  const found = [];
  for (const [name, used] of Object.entries({ index: mirror, store: undefined })) {
    const { textSearch, findingIn } = lookUps({ source: store.search, mirror: used, passages: () => [], onFault });
    const [parts, wholes] = [[], []];
    for (const id of ids) {
      parts.push(await timed(() => textSearch.search({ text: id.slice(-6), only: "entities", limit: 20 })));
      wholes.push(await timed(() => findingIn(store.links).find({ id })));
    }
    report(`part of an id, by the ${name}`, parts);
    report(`whole id, by the ${name}`, wholes);
    found.push([parts.map(({ value }) => value.entities), wholes.map(({ value }) => value)]);
  }
  deepStrictEqual(...found);
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);
} finally {
  await mirror.deleteAll().finally(() => Promise.all([mirror.close(), store.close()]));
  rmSync(dir, { recursive: true });
}

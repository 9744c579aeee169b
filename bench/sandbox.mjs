// Times the scan, from the main thread and back. Run it with: npm run build && node bench/sandbox.mjs

import { cpus } from "node:os";
import { createLog } from "../dist/harness/log.js";
import { sandboxConfig } from "../dist/harness/scanner/config.js";
import { Guest } from "../dist/harness/scanner/guest.js";
import { loadModules } from "../dist/harness/scanner/modules.js";
import { openSandbox } from "../dist/harness/scanner/scanner.js";
import { median } from "./lib/report.mjs";

async function timed(work) {
  const [cpu, startMs] = [process.cpuUsage(), performance.now()];
  const result = await work();
  const { user, system } = process.cpuUsage(cpu);
  return { result, wallMs: performance.now() - startMs, cpuMs: (user + system) / 1000 };
}

const modulesOf = () => loadModules(".", sandboxConfig.parse({}), console.error);
const current = () => ({ config: { agents: {} } });
const start = await timed(() => openSandbox(modulesOf(), current, createLog("warn")));
console.log(`start: ${start.wallMs.toFixed(0)} ms, ${start.cpuMs.toFixed(0)} ms of CPU`);

const scan = (input) => start.result.scan({ name: "desk" }, input, { source: "shop", requestId: "1" });
const message = (n) => ({ message: `I attached the photos, and I still wait for my refund. The order is ${n}.` });
for (const [atOnce, rounds] of [
  [1, 2000],
  [100, 100],
]) {
  const runs = [];
  for (let run = 0; run < 5; run++) {
    const { cpuMs } = await timed(async () => {
      for (let round = 0; round < rounds; round++)
        await Promise.all(Array.from({ length: atOnce }, (_, n) => scan(message(round + n))));
    });
    runs.push((cpuMs * 1000) / atOnce / rounds);
  }
  console.log(`${atOnce} at once: ${median(runs).toFixed(1)} µs of CPU a request`);
}
await start.result.close();

// What the timeout counts: the time inside the module.
const [{ module, settings }] = modulesOf();
const guest = new Guest(module);
guest.write(Buffer.from(settings));
guest.exports.init();
for (const unit of [
  "Where is my new card? ",
  "我的退款，还没有到账。",
  "a\0",
  "http://",
  `${"Which is it? ".repeat(16)}system(s) `,
  "ｘ",
]) {
  const bytes = Buffer.from(unit.repeat(2 ** 20 / Buffer.byteLength(unit)));
  const runs = [];
  for (let run = 0; run < 9; run++) runs.push((await timed(() => guest.exports.scan(guest.write(bytes)))).cpuMs);
  console.log(`1 MiB of ${JSON.stringify(unit)}: ${median(runs).toFixed(1)} ms of CPU`);
}
console.log(`${cpus()[0]?.model}, Node ${process.version}`);

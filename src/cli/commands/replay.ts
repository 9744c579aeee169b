import type { Command } from "commander";
import { replay } from "../../audit/replay.js";
import { counted, grouped } from "../../core/printable.js";
import { dirArgument, jsonOption } from "../options.js";
import { printReport, setFailed } from "../output.js";
import { withAuditStore } from "./audit/open.js";

export function define(command: Command): void {
  command.addArgument(dirArgument()).argument("[run_id]", "only this run").addOption(jsonOption()).action(run);
}

async function run(dir: string, runId: string | undefined, options: { json?: boolean }): Promise<void> {
  const report = await withAuditStore(dir, (store) => replay(store, runId));
  const { runs, diverged, other_engine, erased, unfinished, differences } = report;
  const others = Object.entries({ "by another engine": other_engine, erased, unfinished })
    .filter(([, count]) => count > 0)
    .map(([what, count]) => `, ${grouped(count)} ${what}`);
  const lines = differences.map(({ run_id, seq, type, message, engine }) => {
    const by = engine === undefined ? "" : ` (engine ${engine})`;
    return `  - Run ${run_id}${by}, record ${seq} (${type}): ${message}`;
  });
  printReport(
    options,
    report,
    [`${counted(runs, "run")}: ${diverged} diverged${others.join("")}.`, ...lines].join("\n"),
  );
  if (diverged > 0) setFailed();
}

import type { Command } from "commander";
import { grouped } from "../../core/printable.js";
import { copyBetween } from "../../runtime/store-copy.js";
import { jsonOption, projectCommand } from "../options.js";
import { badUsage, printResult } from "../output.js";

const KEY = "The audit's signing key is not in a store: keep `audit.key` or its file too.";

async function copy(dir: string, ends: { from?: string; to?: string }, options: { json?: boolean }): Promise<void> {
  const copied = await copyBetween(dir, ends);
  const { from, to, ...counts } = copied;
  const figures = Object.entries(counts).map(([name, count]) => `${name}: ${grouped(count)}`);
  printResult(options, copied, `Copied ${from} to ${to} (${figures.join(", ")}).\n${KEY}`);
}

export function define(command: Command): void {
  projectCommand(
    command,
    "copy",
    "Copy the project's store into an empty one, or another into the project's. Stop its servers first.",
  )
    .option("--to <store>", "postgres://... or sqlite:FILE (default: the project's store)")
    .option("--from <store>", "postgres://... or sqlite:FILE, such as a backup (default: the project's store)")
    .addOption(jsonOption())
    .action((dir: string, options: { from?: string; to?: string; json?: boolean }) => {
      if (options.from !== undefined || options.to !== undefined) return copy(dir, options, options);
      throw badUsage(
        "Say where to copy to, or from.",
        "Add --to postgres://... to move the store, or --from sqlite:FILE to restore a backup.",
      );
    });

  projectCommand(command, "backup", "Write one moment of the store to a new SQLite file. Servers may go on serving.")
    .argument("<file>", "the file to make")
    .addOption(jsonOption())
    .action((dir: string, file: string, options: { json?: boolean }) => copy(dir, { to: `sqlite:${file}` }, options));
}

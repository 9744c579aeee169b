import type { Command } from "commander";
import { withStore } from "../open-store.js";
import { byOption, noteOption } from "../operator.js";
import { jsonOption, projectCommand } from "../options.js";
import { printResult } from "../output.js";

const SWITCHES = [
  ["stop", false, "Refuse every new write, in each process on this store."],
  ["start", true, "Allow writes again."],
] as const;

const report = (options: { json?: boolean }, enabled: boolean) =>
  printResult(options, { enabled }, enabled ? "Writes are allowed." : "Writes are stopped.");

/** It works on the store alone: a broken project file must not stand in the way of a stop. */
export function define(command: Command): void {
  const subcommand = (name: string, summary: string) => projectCommand(command, name, summary).addOption(jsonOption());

  for (const [name, enabled, summary] of SWITCHES) {
    subcommand(name, summary)
      .addOption(noteOption())
      .addOption(byOption())
      .action(async (dir: string, options: { by: string; note?: string; json?: boolean }) => {
        await withStore(dir, (store) => store.loop.switchWrites({ enabled, by: options.by, reason: options.note }));
        report(options, enabled);
      });
  }
  subcommand("status", "Say whether writes are allowed.").action(async (dir: string, options: { json?: boolean }) =>
    report(options, await withStore(dir, (store) => store.loop.writesEnabled())),
  );
}

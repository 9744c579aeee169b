import type { Command } from "commander";
import type { WriteView } from "../../loop/api.js";
import type { WriteSwitch } from "../../loop/writes/ledger.js";
import { writeView } from "../../loop/writes/settle.js";
import { withStore } from "../open-store.js";
import { byOption, noteOption } from "../operator.js";
import { jsonOption, projectCommand, wholeNumber } from "../options.js";
import { printResult } from "../output.js";

const SWITCHES = [
  ["stop", false, "Refuse every new write, in each process on this store."],
  ["start", true, "Allow writes again."],
] as const;

function report(options: { json?: boolean }, state: WriteSwitch): void {
  const stopped = state.reason === undefined ? "Writes are stopped." : `Writes are stopped: ${state.reason}`;
  printResult(options, state, state.enabled ? "Writes are allowed." : stopped);
}

const wordsFor = ({ status, id, tool, args, ref, began_at }: WriteView) =>
  `${status} ${id}, since ${began_at}\n  ${tool} ${JSON.stringify(args)}${ref === undefined ? "" : `, ref ${JSON.stringify(ref)}`}`;

/** It works on the store alone: a broken project file must not stand in the way of a stop. */
export function define(command: Command): void {
  const subcommand = (name: string, summary: string) => projectCommand(command, name, summary).addOption(jsonOption());

  for (const [name, enabled, summary] of SWITCHES) {
    subcommand(name, summary)
      .addOption(noteOption())
      .addOption(byOption())
      .action(async (dir: string, options: { by: string; note?: string; json?: boolean }) => {
        await withStore(dir, (store) => store.loop.switchWrites({ enabled, by: options.by, reason: options.note }));
        report(options, { enabled });
      });
  }
  subcommand("status", "Say whether writes are allowed and, if not, why.").action(
    async (dir: string, options: { json?: boolean }) =>
      report(options, await withStore(dir, (store) => store.loop.readWriteSwitch())),
  );
  subcommand("list", "List the writes that are pending or unknown, oldest first.")
    .option("--limit <writes>", "the most to list", wholeNumber(1, 1000), 100)
    .option("--after <id>", "list the writes after this one")
    .action(async (dir: string, { after, limit, ...options }: { after?: string; limit: number; json?: boolean }) => {
      const found = await withStore(dir, (store) => store.loop.openWrites({ after, limit: limit + 1 }));
      const writes = found.slice(0, limit).map(writeView);
      const next = found.length > limit ? (writes.at(-1)?.id ?? null) : null;
      const words = [...writes.map(wordsFor), ...(next ? [`There are more: add --after ${next}`] : [])];
      printResult(options, { writes, next }, words.join("\n\n") || "No write is pending or unknown.");
    });
}

import { Argument, type Command } from "commander";
import { requireVariablesOf } from "../../runtime/project/unset-variables.js";
import { withProject } from "../open-project.js";
import { byOption, noteOption } from "../operator.js";
import { dirArgument, jsonOption } from "../options.js";
import { printResult } from "../output.js";

export function define(command: Command): void {
  command
    .addArgument(dirArgument())
    .argument("<id>", "the write, as `troika inbox` or `troika writes list` gives it")
    .addArgument(new Argument("<verdict>", "what the service's own records show").choices(["applied", "not-applied"]))
    .addOption(noteOption())
    .addOption(byOption())
    .addOption(jsonOption())
    .action(
      async (dir: string, id: string, verdict: string, options: { by: string; note?: string; json?: boolean }) => {
        const applied = verdict === "applied";
        await withProject(dir, async ({ controls, store, current }) => {
          // A verdict wakes its session, where a run may be left to finish.
          const write = await store.loop.readWrite(id);
          if (write) requireVariablesOf(current(), write.agent);
          await controls.resolveWrite(id, { applied, by: options.by, note: options.note });
        });
        printResult(
          options,
          { ok: true, id, applied },
          `Recorded: the write ${applied ? "happened" : "did not happen"}.`,
        );
      },
    );
}

import type { Command } from "commander";
import { counted } from "../../core/printable.js";
import { declaredList, ownValuesOf } from "../../graph/lists/lists.js";
import type { GraphStore } from "../../graph/store.js";
import { type LoadOptions, loadList } from "../../ingest/list.js";
import { addLayoutOptions } from "../file-options.js";
import { printLines } from "../line-writer.js";
import { withProject } from "../open-project.js";
import { byOption } from "../operator.js";
import { jsonOption, projectCommand } from "../options.js";
import { printResult, setFailed, tell } from "../output.js";
import { pagesOf } from "../pages.js";

const PAGE = 1000;

export function define(command: Command): void {
  const load = projectCommand(command, "load", "Put the values of a file's column on a list.")
    .argument("<file>", "a CSV, xlsx or JSON Lines file")
    .requiredOption("--list <name>", "the list, as a subgraph declares it")
    .option("--column <name>", "the column of values. With --columns, the first is the default")
    .option("--remove", "take these values off the list");
  addLayoutOptions(load)
    .addOption(byOption())
    .addOption(jsonOption())
    .action((dir: string, file: string, options: LoadOptions & { json?: boolean }) =>
      withProject(dir, async ({ store, current }) => {
        const list = declaredList(options.list, current());
        const loaded = await loadList(store.graph, ownValuesOf(list, current()), file, options, tell);
        const { rows, changed, unchanged, refused } = loaded;
        const [done, already] = options.remove ? ["taken off", "not on it"] : ["put on", "on it already"];
        const words = `${counted(rows, "row")}: ${counted(changed, "value")} ${done} "${list}", ${unchanged} ${already}`;
        printResult(options, { ok: refused === 0, ...loaded }, `${words}, ${refused} refused.`);
        if (refused > 0) setFailed();
      }),
    );

  projectCommand(command, "show", "Print the values that operators have put on a list.")
    .requiredOption("--list <name>", "the list, as a subgraph declares it")
    .action((dir: string, { list }: { list: string }) =>
      withProject(dir, ({ store, current }) => printLines(entryLines(store.graph, declaredList(list, current())))),
    );
}

async function* entryLines(store: GraphStore, list: string): AsyncIterable<string> {
  const pages = pagesOf(async (after) => {
    const items = await store.listEntries(list, { after, limit: PAGE });
    return { items, next: items[PAGE - 1] };
  });
  for await (const values of pages) for (const value of values) yield JSON.stringify({ value });
}

import type { Command } from "commander";
import { declaredList, MAX_ENTRIES_AN_EDIT, MAX_ENTRY_LENGTH } from "../../graph/lists.js";
import type { GraphStore } from "../../graph/store.js";
import { printLines } from "../line-writer.js";
import { withProject } from "../open-project.js";
import { byOption } from "../operator.js";
import { jsonOption, projectCommand } from "../options.js";
import { counted, markFailed, printResult, tell } from "../output.js";
import { addRowOptions } from "../rows/options.js";
import { openRows, type RowOptions } from "../rows/read-rows.js";
import { Refusals } from "../rows/refusals.js";

interface LoadOptions extends Omit<RowOptions, "schema" | "map"> {
  list: string;
  column: string;
  remove?: boolean;
  by: string;
  json?: boolean;
}

const PAGE = 1000;

export function define(command: Command): void {
  const load = projectCommand(command, "load", "Put the values of a file's column on a list.")
    .argument("<file>", "a CSV, xlsx or JSON Lines file")
    .requiredOption("--list <name>", "the list, as a subgraph declares it")
    .requiredOption("--column <name>", "the column of values")
    .option("--remove", "take these values off the list");
  addRowOptions(load)
    .addOption(byOption())
    .addOption(jsonOption())
    .action((dir: string, file: string, options: LoadOptions) =>
      withProject(dir, async ({ store, current }) => {
        const list = declaredList(options.list, current());
        const loaded = await loadList(store.graph, file, options);
        const { rows, changed, refused } = loaded;
        const done = `${counted(changed, "value")} ${options.remove ? "taken off" : "put on"} "${list}"`;
        printResult(options, { ok: refused === 0, ...loaded }, `${counted(rows, "row")}: ${done}, ${refused} refused.`);
        if (refused > 0) markFailed();
      }),
    );

  projectCommand(command, "show", "Print the values that operators have put on a list.")
    .requiredOption("--list <name>", "the list, as a subgraph declares it")
    .action((dir: string, { list }: { list: string }) =>
      withProject(dir, ({ store, current }) => printLines(entryLines(store.graph, declaredList(list, current())))),
    );
}

async function* entryLines(store: GraphStore, list: string): AsyncIterable<string> {
  let after: string | undefined;
  do {
    const entries = await store.listEntries(list, { after, limit: PAGE });
    for (const value of entries) yield JSON.stringify({ value });
    after = entries[PAGE - 1];
  } while (after !== undefined);
}

async function loadList(store: GraphStore, file: string, options: LoadOptions) {
  const { list, column, remove, by } = options;
  const schema = { type: "object", properties: { [column]: { type: "string" } } };
  const { rows, notices } = await openRows(file, { ...options, schema, key: column, keyFlag: "--column" });
  for (const notice of notices) tell(notice);

  const total = { rows: 0, changed: 0 };
  const refusals = new Refusals();
  const batch: string[] = [];
  async function flush(): Promise<void> {
    const values = batch.splice(0);
    total.changed += await store.editList({ list, add: remove ? [] : values, remove: remove ? values : [], by });
  }
  for await (const row of rows) {
    total.rows++;
    if ("error" in row) {
      refusals.addUnread(row);
      continue;
    }
    const { line, key = "" } = row;
    if (key.length > MAX_ENTRY_LENGTH)
      refusals.add(line, `Line ${line}: the value has over ${MAX_ENTRY_LENGTH} characters.`);
    else if (batch.push(key) >= MAX_ENTRIES_AN_EDIT) await flush();
  }
  await flush();
  return { ...total, ...refusals.summary() };
}

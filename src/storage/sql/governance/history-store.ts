import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { HistoryStore, PastQuery, Scratch } from "../../../governance/history/store.js";
import type { GraphAnswer } from "../../../graph/store.js";
import { openSqlite } from "../../sqlite/sqlite.js";
import type { Database } from "../database.js";
import type { LinkCopyPage } from "../links/copy.js";
import { methodsFor } from "../port.js";
import { historyScans } from "./operations.js";

async function readPast(database: Database, queries: PastQuery[]): Promise<GraphAnswer[]> {
  const results = await database.scan("readManyAsOf", queries);
  const unanswered = queries.filter((_, at) => !results[at]?.answer);
  if (unanswered.length === 0) return results.map(({ answer }) => answer as GraphAnswer);
  const wanted = new Map(results.flatMap(({ wanted }) => wanted).map((series) => [JSON.stringify(series), series]));
  // One at a time, so that requests are served in between.
  for (const series of wanted.values()) await database.write("buildWanted", series);
  const later = (await readPast(database, unanswered)).reverse();
  return results.map(({ answer }) => answer ?? (later.pop() as GraphAnswer));
}

/** SQLite, whatever the project's store is, in a folder that only this account can read. */
async function openScratch(live: Database): Promise<Scratch> {
  const folder = await mkdtemp(join(tmpdir(), "troika-scratch-"));
  const remove = () => rm(folder, { recursive: true, force: true });
  const database = await openSqlite(join(folder, "scratch.db")).catch(async (error) => {
    await remove();
    throw error;
  });
  return {
    async startLinks(needs) {
      for (let from: number | undefined = 0; from !== undefined; ) {
        const page: LinkCopyPage = await live.scan("readLinkCopy", { from, subgraphs: Object.keys(needs) });
        await database.write("writeLinkCopy", page.copy);
        from = page.next;
      }
      for (const [subgraph, links] of Object.entries(needs))
        await database.write("declareLinks", { subgraph, ...links });
    },
    copyEvents: (events) => database.write("copyEvents", events),
    readPast: (queries) => readPast(database, queries),
    close: () => database.close().finally(remove),
  };
}

export const historyStoreOn = (database: Database): HistoryStore => ({
  ...methodsFor(historyScans, database.scan),
  async surveyHistory(request) {
    const to = await database.write("settledArrival", undefined);
    return { ...(await database.scan("surveyHistory", request)), to };
  },
  readPast: (queries) => readPast(database, queries),
  readPlan: (hash) => database.scan("readPlan", hash),
  openScratch: () => openScratch(database),
});

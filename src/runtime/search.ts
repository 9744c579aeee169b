import { setTimeout as sleep } from "node:timers/promises";
import type { AuditLog } from "../audit/audit-log.js";
import { messageOf } from "../core/errors.js";
import type { CitationEdge } from "../graph/citations/edges-file.js";
import { type CitedPassage, passagesOf } from "../graph/search/port.js";
import type { Log } from "../harness/log.js";
import type { SearchConfig } from "../storage/search/config.js";
import { lookUps } from "../storage/search/look-ups.js";
import { Mirror } from "../storage/search/mirror.js";
import type { SearchSource } from "../storage/sql/search/search-source.js";

const FEED_EVERY_MS = 1000;

export const mirrorOf = (source: SearchSource, config: SearchConfig | undefined) =>
  config?.url ? new Mirror(source, config) : undefined;

/** A store that has had an index is owed its erasure, also by a process that does not know the server. */
export const indexPurger =
  (source: SearchSource, config: () => Promise<SearchConfig | undefined>): AuditLog["purgeIndex"] =>
  async () => {
    if (!(await source.readGeneration())) return undefined;
    let mirror: Mirror | undefined;
    try {
      mirror = mirrorOf(source, await config());
      if (!mirror) return { erased: false, reason: "The store has had a search index, and `search` is not set." };
      await mirror.purge();
      return { erased: true };
    } catch (error) {
      return { erased: false, reason: messageOf(error) };
    } finally {
      await mirror?.close();
    }
  };

/** Look-ups and, in the `background`, the feed. No run waits for either, or reads from them. */
export function startSearch(
  source: SearchSource,
  current: () => { config: { search?: SearchConfig }; citations: CitationEdge[] },
  { background, log }: { background: boolean; log: Log },
) {
  const config = current().config.search;
  const mirror = mirrorOf(source, config);
  let known: { edges: CitationEdge[]; passages: CitedPassage[] } | undefined;
  const passages = () => {
    const edges = current().citations;
    if (known?.edges !== edges) known = { edges, passages: passagesOf(edges) };
    return known.passages;
  };
  const closing = new AbortController();
  const { signal } = closing;
  let isDown = false;

  function onFault(error: unknown): void {
    if (!isDown && !signal.aborted) log.warn(`Look-ups go to the store, and not to the index. ${messageOf(error)}`);
    isDown = true;
  }

  async function feed(fed: Mirror): Promise<void> {
    while (!signal.aborted) {
      await fed.feed(passages(), { signal }).then(() => {
        if (isDown && !signal.aborted) log.info("The search index is up to date again.");
        isDown = false;
      }, onFault);
      await sleep(FEED_EVERY_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  const feeding = background && mirror ? feed(mirror) : undefined;
  return {
    ...lookUps({ source, mirror, passages, onFault }),
    purgeIndex: indexPurger(source, async () => config),
    async close() {
      closing.abort();
      await mirror?.close();
      await feeding;
    },
  };
}

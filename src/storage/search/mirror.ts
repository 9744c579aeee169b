import { z } from "zod";
import { sha256 } from "../../core/hash.js";
import { type CitedPassage, type IndexStatus, searchedText } from "../../graph/search/port.js";
import type { Generation } from "../sql/search/operations.js";
import type { SearchSource } from "../sql/search/search-source.js";
import { type SearchClient, SearchFault, searchClient } from "./client.js";
import type { SearchConfig } from "./config.js";
import { type Bookmark, SearchIndex } from "./search-index.js";

const indexList = z.record(z.string(), z.object({ aliases: z.object({}) }));

const sets = new WeakMap<CitedPassage[], string>();

/** The hash of them all. */
export function setOf(passages: CitedPassage[]): string {
  const set = sets.get(passages) ?? sha256(JSON.stringify(passages.map(searchedText))).slice(0, 32);
  sets.set(passages, set);
  return set;
}

interface FeedOptions {
  signal?: AbortSignal;
  onProgress?(entities: number): void;
}

/** Keeps a search server in step with a store. The store names the index, and the index knows how far it has come. */
export class Mirror {
  readonly #source: SearchSource;
  readonly #client: SearchClient;
  readonly #prefix: string;
  #purgedFor: string | undefined;

  constructor(source: SearchSource, config: SearchConfig) {
    this.#source = source;
    this.#client = searchClient(config);
    this.#prefix = config.index_prefix;
  }

  /** The index for look-ups, if there is one that was made from this store. */
  async open(): Promise<{ index: SearchIndex; bookmark: Bookmark } | undefined> {
    const generation = await this.#source.readGeneration();
    const index = generation && this.#indexOf(generation);
    const bookmark = await index?.bookmark({ isLookUp: true });
    return index && bookmark && (await this.#source.hasReached(bookmark)) ? { index, bookmark } : undefined;
  }

  async status(passages: CitedPassage[]): Promise<IndexStatus> {
    try {
      const opened = await this.open();
      if (!opened) await this.#client.call("GET", `/${this.#prefix}-*/_alias`, indexList, { isLookUp: true });
      const changes_behind = await this.#source.countNodeChanges(opened?.bookmark ?? { node: 0, removal: 0 });
      const isCurrent = changes_behind === 0 && (await opened?.index.hasPassages(setOf(passages), { isLookUp: true }));
      return { state: isCurrent ? "current" : "behind", index: opened?.index.name, changes_behind };
    } catch (error) {
      if (error instanceof SearchFault) return { state: "down", reason: error.message };
      throw error;
    }
  }

  /** Resolves once the index has what the store had at some moment of the call. */
  async feed(passages: CitedPassage[], options: FeedOptions = {}): Promise<void> {
    for (let isDone = false; !isDone && !options.signal?.aborted; ) {
      const generation = (await this.#source.readGeneration()) ?? (await this.#source.ensureGeneration());
      isDone = await this.#fill(generation, passages, options).catch(async (error) => {
        // An erasure or a rebuild in another process deletes the index under this one's hands.
        if ((await this.#source.readGeneration())?.generation !== generation.generation) return false;
        throw error;
      });
    }
  }

  async rebuild(passages: CitedPassage[], options: FeedOptions = {}): Promise<void> {
    // First, so that a server which is down costs the store no index that is sound.
    await this.purge();
    await this.#source.newGeneration();
    await this.feed(passages, options);
  }

  /** Deletes this store's indexes of earlier generations, and with them their files. */
  async purge(): Promise<void> {
    const names = await this.#list();
    // Read after the listing, so that an index which is newer than this answer cannot be in it.
    const generation = await this.#source.readGeneration();
    await this.#delete(names.filter((name) => name !== (generation && this.#indexOf(generation).name)));
  }

  /** Gives the names of this store's indexes, which it has deleted. */
  async deleteAll(): Promise<string[]> {
    const names = await this.#list();
    await this.#delete(names);
    return names;
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #indexOf({ owner, generation }: Generation): SearchIndex {
    return new SearchIndex(this.#client, `${this.#prefix}-${owner}-${generation}`);
  }

  async #list(): Promise<string[]> {
    const known = await this.#source.readGeneration();
    if (!known) return [];
    const start = `${this.#prefix}-${known.owner}-`;
    const path = `/${start}*/_alias?expand_wildcards=open,closed&ignore_unavailable=true`;
    const listed = await this.#client.call("GET", path, indexList);
    return Object.keys(listed).filter((name) => name.startsWith(start) && /^[0-9a-f]+$/.test(name.slice(start.length)));
  }

  async #delete(names: string[]): Promise<void> {
    for (const name of names) await new SearchIndex(this.#client, name).delete();
  }

  /** False if the generation has changed meanwhile. */
  async #fill(generation: Generation, passages: CitedPassage[], { signal, onProgress }: FeedOptions): Promise<boolean> {
    const index = this.#indexOf(generation);
    let after = await index.bookmark();
    if (!after) await index.create();
    if (this.#purgedFor !== index.name || !after) await this.purge();
    this.#purgedFor = index.name;
    const set = setOf(passages);
    if (!(await index.hasPassages(set))) await index.addPassages(set, passages.map(searchedText));

    for (let entities = 0; !signal?.aborted; after = undefined) {
      after ??= await index.bookmark();
      if (!after) return false;
      const settled = await this.#source.settledNode();
      const changes = await this.#source.readNodeChanges({ generation: generation.generation, after, settled });
      if (changes === "ahead") await this.#source.newGeneration();
      if (typeof changes === "string") return false;
      if (changes.added.length + changes.removed.length > 0) await index.apply(after, changes);
      entities += changes.added.length;
      onProgress?.(entities);
      if (changes.isLast) break;
    }
    return true;
  }
}

import { z } from "zod";
import { type IndexEntry, type NodeIndex, valueHashOf } from "../../graph/links/node-index.js";
import type { Hit, Wanted } from "../../graph/search/text.js";
import type { NodeSearch, NumberedNode, Progress } from "../sql/search/operations.js";
import { isFault, type SearchClient } from "./client.js";
import { gramsOf, queryFor } from "./grams.js";

/** The most hits that a server gives by default. */
const MAX_HITS = 10_000;
const PASSAGES_AT_ONCE = 100;
const CONFLICT = "version_conflict_engine_exception";
const MISSING = "index_not_found_exception";

const MAPPINGS = {
  dynamic: false,
  _source: { excludes: ["grams"] },
  properties: {
    number: { type: "long" },
    type: { type: "keyword" },
    value_hash: { type: "keyword" },
    passages: { type: "keyword" },
    grams: { type: "text", analyzer: "whitespace", norms: false },
    length: { type: "integer" },
  },
};

const anything = z.object({});
const acknowledgement = z.object({ acknowledged: z.boolean() });
const refreshed = z.object({ _shards: z.object({ failed: z.number() }) });
const bulkAnswer = z.object({
  items: z.array(z.record(z.string(), z.object({ error: z.object({ type: z.string() }).optional() }))),
});
const progressAnswer = z.union([
  z.object({ found: z.literal(false) }),
  z.object({
    found: z.literal(true),
    _seq_no: z.int(),
    _primary_term: z.int(),
    _source: z.object({ node: z.int(), removal: z.int() }),
  }),
]);
const entrySource = z.object({ type: z.string(), value_hash: z.string(), number: z.int() });
const hitSource = z.object({ number: z.int(), length: z.int() });

/** `version` says which write of it this is. */
export type Bookmark = Progress & { version?: string };
type Write = [action: "create" | "index", id: string, document: object];

const entryWrite = (action: Write[0], { node, type, valueHash }: IndexEntry, text?: string): Write => [
  action,
  `node:${node}`,
  { number: node, type, value_hash: valueHash, ...(text !== undefined && gramsOf(text)) },
];

/** An empty document keeps the node's place, so that a replica which read it earlier cannot put it back. */
const tombstone = (node: number): Write => ["index", `node:${node}`, {}];

/** One index on the server: a document for each node and passage, and notes of how far it has been filled. */
export class SearchIndex implements NodeIndex {
  readonly name: string;
  readonly #client: SearchClient;
  /** A write by an index's own name would make it again after it was deleted. One by an alias fails. */
  readonly #alias: string;

  constructor(client: SearchClient, name: string) {
    this.#client = client;
    this.name = name;
    this.#alias = `${name}-write`;
  }

  async create(): Promise<void> {
    const settings = { number_of_shards: 1, auto_expand_replicas: "0-1" };
    const body = { settings, mappings: MAPPINGS, aliases: { [this.#alias]: {} } };
    await this.#client.call("PUT", `/${this.name}`, anything, { body }).catch((error) => {
      if (!isFault(error, "resource_already_exists_exception")) throw error;
    });
  }

  async delete(): Promise<void> {
    try {
      const { acknowledged } = await this.#client.call("DELETE", `/${this.name}`, acknowledgement);
      if (!acknowledged) throw this.#client.fault("did not confirm that every node has deleted the index");
    } catch (error) {
      if (!isFault(error, MISSING)) throw error;
    }
  }

  /** Undefined if there is no such index. */
  async bookmark({ isLookUp = false } = {}): Promise<Bookmark | undefined> {
    try {
      const answer = await this.#client.call("GET", `/${this.name}/_doc/progress`, progressAnswer, { isLookUp });
      if (!answer.found) return { node: 0, removal: 0 };
      return { ...answer._source, version: `if_seq_no=${answer._seq_no}&if_primary_term=${answer._primary_term}` };
    } catch (error) {
      if (isFault(error, MISSING)) return undefined;
      throw error;
    }
  }

  /** Any number of processes may do this at once, in any order. Only the first moves the bookmark. */
  async apply(from: Bookmark, changes: { added: NumberedNode[]; removed: number[]; reached: Progress }) {
    await this.#write([
      ...changes.added.map(({ id, ...entry }) => entryWrite("create", { ...entry, valueHash: valueHashOf(id) }, id)),
      ...changes.removed.map(tombstone),
    ]);
    const path = `/${this.#alias}/_doc/progress?require_alias=true&${from.version ?? "op_type=create"}`;
    await this.#client.call("PUT", path, anything, { body: changes.reached }).catch((error) => {
      if (!isFault(error, CONFLICT)) throw error;
    });
  }

  /** Passages are kept by the hash of them all, since replicas may have different files for a while. */
  async hasPassages(set: string, { isLookUp = false } = {}): Promise<boolean> {
    const path = `/${this.name}/_doc/passages-${set}`;
    return (await this.#client.call("GET", path, z.object({ found: z.boolean() }), { isLookUp })).found;
  }

  async addPassages(set: string, texts: string[]): Promise<void> {
    for (let from = 0; from < texts.length; from += PASSAGES_AT_ONCE) {
      const writes = texts.slice(from, from + PASSAGES_AT_ONCE).map((text, at): Write => {
        const number = from + at;
        return ["create", `passage:${set}:${number}`, { number, passages: set, ...gramsOf(text) }];
      });
      await this.#write(writes);
    }
    await this.#write([["create", `passages-${set}`, {}]]);
  }

  matchNodes({ wanted, type, limit }: NodeSearch, upTo: number): Promise<Hit[]> {
    const ofType = type === undefined ? { exists: { field: "type" } } : { term: { type } };
    return this.#match(wanted, [ofType, { range: { number: { lte: upTo } } }], limit);
  }

  matchPassages(set: string, wanted: Wanted, limit: number): Promise<Hit[]> {
    return this.#match(wanted, [{ term: { passages: set } }], limit);
  }

  async find({ valueHash, type }: Parameters<NodeIndex["find"]>[0]): Promise<IndexEntry[]> {
    const filter = [{ term: { value_hash: valueHash } }, ...(type === undefined ? [] : [{ term: { type } }])];
    const hits = await this.#search({ query: { bool: { filter } }, sort: ["type"], size: MAX_HITS }, entrySource);
    return hits.map(({ _source }) => ({ type: _source.type, valueHash: _source.value_hash, node: _source.number }));
  }

  async put(entries: IndexEntry[]): Promise<void> {
    await this.remove(entries);
    await this.#write(entries.map((entry) => entryWrite("index", entry)));
  }

  async remove(entries: Parameters<NodeIndex["remove"]>[0]): Promise<void> {
    const found = [];
    for (const entry of entries) found.push(...(await this.find(entry)));
    await this.#write(found.map(({ node }) => tombstone(node)));
  }

  async #match(wanted: Wanted, filter: object[], size: number): Promise<Hit[]> {
    const body = { query: queryFor(wanted, filter), sort: ["_score", "length", "number"], size };
    return (await this.#search(body, hitSource)).map(({ _source, _score }) => ({ ..._source, held: _score ?? 0 }));
  }

  async #search<Source>(query: object, _source: z.ZodType<Source>) {
    const shape = z.object({ hits: z.object({ hits: z.array(z.object({ _source, _score: z.number().nullable() })) }) });
    const path = `/${this.name}/_search?allow_partial_search_results=false`;
    const body = { ...query, track_total_hits: false };
    return (await this.#client.call("POST", path, shape, { body, isLookUp: true })).hits.hits;
  }

  /** All of it can be found once this resolves. */
  async #write(writes: Write[]): Promise<void> {
    if (writes.length === 0) return;
    const body = writes.flatMap(([action, _id, document]) => [{ [action]: { _id } }, document]);
    const { items } = await this.#client.call("POST", `/${this.#alias}/_bulk?require_alias=true`, bulkAnswer, { body });
    for (const { error } of items.flatMap((item) => Object.values(item))) {
      if (error && error.type !== CONFLICT) throw this.#client.fault(`refused a document (${error.type})`, error.type);
    }
    const { _shards } = await this.#client.call("POST", `/${this.name}/_refresh`, refreshed);
    if (_shards.failed > 0) throw this.#client.fault("could not refresh the index");
  }
}

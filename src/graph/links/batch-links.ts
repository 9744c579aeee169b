import { together } from "../../core/together.js";
import type { GraphSettings } from "../events/rows.js";
import type { DerivedLinks } from "./derive.js";
import type { LinkRows, MarkRow, SharedAdjacency } from "./rows.js";
import { type LinkEnd, nameOfEnd } from "./store.js";

/** What a search needs of one node, at any position. */
export interface NodeRows {
  marks: MarkRow[];
  /** For each of the types that were asked for. */
  adjacency: number[][];
}

type Key = [node: number, type: string];

/** The links as one transaction has them. Each node is read once, whichever of the batch's searches meet it. */
export class BatchLinks {
  readonly rows: LinkRows;
  readonly settings: GraphSettings;
  readonly #shared: SharedAdjacency | undefined;
  readonly #nodes = new Map<string, number | undefined>();
  /** By the types that are followed, and by node. */
  readonly #loaded = new Map<string, Map<number, NodeRows | Promise<void>>>();

  /** A writer gets no shared cache: it holds locks, and must not wait for another server. */
  constructor(rows: LinkRows, settings: GraphSettings, shared?: SharedAdjacency) {
    this.rows = rows;
    this.settings = settings;
    this.#shared = shared;
  }

  ensureNodes(ends: LinkEnd[]): Promise<void> | undefined {
    return this.#resolve(ends, (missing) => this.rows.ensureNodes(missing));
  }

  findNodes(ends: LinkEnd[]): Promise<void> | undefined {
    return this.#resolve(ends, (missing) => this.rows.findNodes(missing));
  }

  /** Of an end that was asked for. */
  nodeOf(end: LinkEnd): number | undefined {
    return this.#nodes.get(nameOfEnd(end));
  }

  /** Before any node is loaded. */
  append(derived: DerivedLinks): this {
    if (derived.ends().length > 0) void this.rows.appendLinks(derived.rows((end) => this.nodeOf(end) as number));
    return this;
  }

  /** In the order of the nodes. */
  async load(nodes: number[], types: string[]): Promise<NodeRows[]> {
    const name = types.join(" ");
    const loaded = this.#loaded.get(name) ?? new Map<number, NodeRows | Promise<void>>();
    this.#loaded.set(name, loaded);
    const missing = nodes.filter((node) => !loaded.has(node));
    if (missing.length > 0) {
      const keys = missing.flatMap((node) => types.map((type): Key => [node, type]));
      const loading = together([this.rows.readMarks(missing), this.#readAdjacency(keys)]).then(([marks, all]) => {
        for (const [at, node] of missing.entries()) {
          loaded.set(node, {
            marks: marks[at] ?? [],
            adjacency: all.slice(at * types.length, (at + 1) * types.length),
          });
        }
      });
      for (const node of missing) loaded.set(node, loading);
    }
    const pending = nodes.map((node) => loaded.get(node)).filter((each) => each instanceof Promise);
    if (pending.length > 0) await together([...new Set(pending)]);
    return nodes.map((node) => loaded.get(node) as NodeRows);
  }

  #resolve(ends: LinkEnd[], read: (ends: LinkEnd[]) => Promise<(number | undefined)[]>): Promise<void> | undefined {
    const missing = new Map<string, LinkEnd>();
    for (const end of ends) if (!this.#nodes.has(nameOfEnd(end))) missing.set(nameOfEnd(end), end);
    if (missing.size === 0) return undefined;
    return read([...missing.values()]).then((nodes) => {
      for (const [at, name] of [...missing.keys()].entries()) this.#nodes.set(name, nodes[at]);
    });
  }

  /** A shared entry holds only while the store is as it was then, so one from before an erasure is void. */
  async #readAdjacency(keys: Key[]): Promise<number[][]> {
    const shared = this.#shared;
    if (!shared) return this.rows.readAdjacency(keys);
    const [latest, entries] = await together([
      this.rows.readLatestLinks(keys),
      Promise.all(keys.map((key) => shared.get(...key))),
    ]);
    const tokens = latest.map((link) => `${this.settings.revision} ${link}`);
    const stored = (await this.rows.readAdjacency(keys.filter((_, at) => entries[at]?.token !== tokens[at]))).values();
    return keys.map((key, at) => {
      const [entry, token = ""] = [entries[at], tokens[at]];
      if (entry?.token === token) return entry.rows;
      const rows = stored.next().value ?? [];
      shared.put(...key, { token, rows });
      return rows;
    });
  }
}

import { canonicalJson } from "../../core/canonical-json.js";
import { parseDuration } from "../../core/time.js";
import type { SubgraphSpec } from "../spec.js";
import { traversalsOf } from "./compile.js";
import type { LinkStore, Search } from "./store.js";

/** How soon an edit that adds a traversal, or shortens the period, is acted on. */
const LOOK_MS = 1000;

interface Project {
  shared: { subgraphs: Record<string, SubgraphSpec> };
  config: { risk_patterns: { refresh: string } };
}

interface Replica {
  links: LinkStore;
  /** True for only one replica in each period. */
  takeTurn(name: string, periodMs: number): Promise<boolean>;
}

/** The different searches of a project's traversals. */
export function searchesOf({ shared }: Pick<Project, "shared">): Search[] {
  const searches = Object.values(shared.subgraphs).flatMap((spec) => traversalsOf(spec).map(({ search }) => search));
  return [...new Map(searches.map((search) => [canonicalJson(search), search])).values()];
}

/** Computes the patterns soon after the start, when the searches change, and each time that the period has passed. */
export function refreshPatterns(
  { links, takeTurn }: Replica,
  current: () => Project,
  onError: (error: unknown, doing: string) => void,
): { close(): Promise<void> } {
  let last = { at: Number.NEGATIVE_INFINITY, searches: "" };
  let running: Promise<void> | undefined;

  async function refresh(searches: Search[], periodMs: number): Promise<void> {
    if (await takeTurn(canonicalJson(searches), periodMs))
      await links.precompute(searches).catch((error) => onError(error, "computing risk patterns"));
    last = { at: performance.now(), searches: canonicalJson(searches) };
    running = undefined;
  }

  const timer = setInterval(() => {
    const project = current();
    const periodMs = parseDuration(project.config.risk_patterns.refresh);
    const searches = searchesOf(project);
    if (running || periodMs === undefined || searches.length === 0) return;
    const isDue = performance.now() - last.at >= periodMs || canonicalJson(searches) !== last.searches;
    if (isDue) running = refresh(searches, periodMs);
  }, LOOK_MS).unref();

  return {
    async close() {
      clearInterval(timer);
      await running;
    },
  };
}

import { canonicalJson } from "../../core/canonical-json.js";
import { TroikaError } from "../../core/errors.js";
import { own } from "../../core/json.js";
import { nearestHint } from "../../core/nearest.js";
import { startsWith } from "../../core/pointer.js";
import { bundleOf, definitionShape } from "../../graph/remote/bundle.js";
import { answerFrom, type Bundle, type SubgraphRequest, type SubgraphResponse } from "../../graph/remote/protocol.js";
import { askService, fetchBundle } from "../../harness/remote/client.js";
import type { Remote, RemoteSubgraphConfig } from "../../harness/remote/config.js";
import { checkShape } from "../../project/shape.js";
import type { Settings } from "./project.js";
import { reporting } from "./reporting.js";

const placeOf = ({ timeout_ms: _timeout, ...place }: RemoteSubgraphConfig) => canonicalJson(place);

/**
 * The settings with each remote subgraph among `subgraphs`, where it is checked and compiled like any other. One that
 * is `held` from the same place is not fetched again, so an edit can be loaded while a service is down.
 */
export async function withRemotes(settings: Settings, held?: ReadonlyMap<string, Remote>): Promise<Settings> {
  const { source, config } = settings;
  const subgraphs = { ...config.subgraphs };
  const citations = [...settings.citations];
  const remotes = new Map<string, Remote>();
  await reporting(source, async (report) => {
    for (const [name, remote] of Object.entries(config.remote_subgraphs)) {
      const at = ["remote_subgraphs", name];
      if (Object.hasOwn(subgraphs, name)) {
        report(at, `"${name}" is under \`subgraphs\` too.`, "Keep one of the two.");
        continue;
      }
      // Where a variable is unset, which `troika check` allows, the rest of the project can still be checked.
      subgraphs[name] = {};
      if (source.unset.some(({ path }) => startsWith(path, at))) continue;
      try {
        const known = held?.get(name);
        const bundle =
          known && placeOf(known.config) === placeOf(remote) ? known.bundle : await fetchBundle(name, remote);
        const definition = checkShape(definitionShape, { data: bundle.definition }, (path, message, hint) =>
          report(at, `In its definition, at ${path.join(".")}: ${message}`, hint),
        );
        subgraphs[name] = definition?.subgraph ?? {};
        citations.push(...(definition?.evidence.filter(({ subgraph }) => subgraph === name) ?? []));
        remotes.set(name, { config: remote, bundle });
      } catch (error) {
        if (!(error instanceof TroikaError)) throw error;
        report(at, `Cannot load it: ${error.message}.`, error.hint);
      }
    }
  });
  return { ...settings, config: { ...config, subgraphs }, citations, remotes };
}

export function bundleIn({ config, citations, remotes }: Settings, name: string): Bundle {
  const subgraph = own(config.subgraphs, name);
  if (subgraph) return remotes?.get(name)?.bundle ?? bundleOf(name, subgraph, citations);
  const hint = nearestHint(name, Object.keys(config.subgraphs));
  throw new TroikaError("NOT_FOUND", { message: `There is no subgraph "${name}".`, hint });
}

/** Asks one of a project's subgraphs, in whichever way it is deployed. */
export async function querySubgraph(settings: Settings, request: SubgraphRequest): Promise<SubgraphResponse> {
  const remote = settings.remotes?.get(request.subgraph_name)?.config;
  return remote?.service ? askService(remote, request) : answerFrom(bundleIn(settings, request.subgraph_name), request);
}

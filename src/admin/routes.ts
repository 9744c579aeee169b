import type { Vault } from "../audit/seal.js";
import type { FeedbackStore } from "../governance/feedback.js";
import type { Miner } from "../governance/mining.js";
import type { Reporter } from "../governance/report.js";
import type { Stages } from "../governance/stages.js";
import type { LinkStore } from "../graph/links/store.js";
import type { DeclaresLists } from "../graph/lists.js";
import type { TextSearch } from "../graph/search/port.js";
import type { GraphStore } from "../graph/store.js";
import type { Harness } from "../harness/api.js";
import type { Current } from "../harness/config.js";
import type { HttpPlugin } from "../harness/protocols/http/route.js";
import type { Controls, Runs } from "../loop/api.js";
import type { GateWatch } from "./activity/gate-watch.js";
import { overviewRoutes } from "./activity/overview.js";
import { searchRoutes } from "./activity/search.js";
import { statusRoutes } from "./activity/status.js";
import type { ActivityStore } from "./activity/store.js";
import { agentRoutes } from "./agents.js";
import { auditRoutes } from "./audit.js";
import { serveConsole } from "./console.js";
import { edgeRoutes } from "./edges.js";
import { type EvidenceParts, evidenceRoutes } from "./evidence.js";
import { feedbackRoutes } from "./feedback.js";
import { inboxRoutes } from "./inbox.js";
import { linkRoutes } from "./links.js";
import { listRoutes } from "./lists.js";
import { miningRoutes } from "./mining.js";
import { privacyRoutes } from "./privacy.js";
import { reportRoutes } from "./report.js";
import { sessionRoutes } from "./sessions.js";
import { subgraphRoutes } from "./subgraphs.js";
import { systemRoutes } from "./system.js";
import { textSearchRoutes } from "./text-search.js";
import { ticketRoutes } from "./tickets.js";

interface AdminParts {
  stages: Stages;
  miner: Miner;
  reporter: Reporter;
  feedback: FeedbackStore;
  vault: Vault;
  runs: Runs;
  controls: Controls;
  graphStore: GraphStore;
  links: LinkStore;
  textSearch: TextSearch;
  activity: ActivityStore;
  gate: GateWatch;
  harness: Harness;
  current: () => DeclaresLists & ReturnType<Current> & ReturnType<EvidenceParts["current"]>;
  reload(): Promise<void>;
}

/** The operators' routes, under /v1/admin, and the console. */
export function adminRoutes({
  stages,
  miner,
  reporter,
  feedback,
  vault,
  runs,
  controls,
  graphStore,
  links,
  textSearch,
  activity,
  gate,
  harness,
  current,
  reload,
}: AdminParts): HttpPlugin {
  return {
    register: serveConsole,
    routes: [
      ...searchRoutes(activity),
      ...overviewRoutes(activity),
      ...statusRoutes(activity, controls, gate),
      ...agentRoutes(harness, runs, current),
      ...inboxRoutes(controls),
      ...sessionRoutes(runs, controls),
      ...systemRoutes(runs, controls),
      ...ticketRoutes(),
      ...listRoutes(graphStore, current),
      ...subgraphRoutes(stages),
      ...miningRoutes(miner),
      ...reportRoutes(reporter),
      ...feedbackRoutes(feedback, runs),
      ...auditRoutes(vault),
      ...privacyRoutes(vault),
      ...linkRoutes(links),
      ...textSearchRoutes(textSearch),
      ...edgeRoutes(graphStore, current),
      ...evidenceRoutes({ current, reload, store: vault.store }),
    ],
  };
}

import type { Json } from "../../core/json.js";
import type { GraphStore } from "../../graph/store.js";
import type { Observer } from "../api.js";
import type { SteadyClock } from "../clock.js";
import type { WatchCall } from "../jobs/attempt.js";
import type { Models } from "../models/model.js";
import type { Agent } from "../plan/agent.js";
import type { LoopStore } from "../store.js";
import type { WebhookConfig } from "../webhooks/config.js";
import type { Endpoints } from "../writes/destination.js";
import type { ContextHashes } from "./context-check.js";

/** The project as it is live now. A run keeps its plan, but reaches models and tools through the latest of these. */
export interface Deployment {
  agents: ReadonlyMap<string, Agent>;
  /** By agent, the other plan that is in service. */
  canaries?: ReadonlyMap<string, { agent: Agent }>;
  models: Models;
  transports: Endpoints;
  webhook?: WebhookConfig;
  /** The model that explains ties between rules. */
  conflictModel?: string;
  leaseMs: number;
  idempotencyTtlMs: number;
}

/** The scanner for a tool's results, if the agent wants one. It gives nothing for a clean result, and never rejects. */
export type ScanResult = (call: {
  agent: string;
  tool: string;
  source: string;
  requestId: string;
}) => ((result: Json) => Promise<{ rules: string[]; isBlocked: boolean } | undefined>) | undefined;

/** What the Loop is given to work with. */
export interface Services {
  store: LoopStore;
  graphStore: GraphStore;
  current(): Deployment;
  observe: Observer;
  /** In the place of each run's own steady clock. */
  clock?: SteadyClock;
  scanResult?: ScanResult;
  watchCall?: WatchCall;
  contextHashes?: ContextHashes;
  onContextMismatch?(sessionId: string, result: { isMended: boolean }): void;
  /** A fault that no caller is there to be told of. */
  onError(error: unknown, doing: string): void;
}

import type { GraphQuery } from "../../graph/store.js";
import type { Begin } from "../../loop/store.js";
import type { writes } from "../sql/operations.js";
import { namesIn } from "../sql/writes/reserve.js";
import { EVERY_LINE, type Lines } from "./lines.js";

type Writes = typeof writes;

/** A lock for each of more events than this would fill the server's table of locks. */
const MAX_LABELS_SHARED = 20;

const sessionLine = (id: string) => `session:${id}`;

const linesOf = (query: GraphQuery | undefined): string[] => [
  ...(query?.traversals ? ["links"] : []),
  ...(query?.events ?? []).flatMap(({ event }) => [
    `event:${event.key}`,
    ...Object.entries(event.entities).map(([type, id]) => `entity:${type}:${id}`),
  ]),
];

/**
 * The writes that may run beside others, in this process and in other replicas, since they lock what they must or
 * change each row in one statement. Each gives the lines in which it waits for this process's earlier writes.
 * Any other write has the whole store to itself, as on SQLite, so a new one is safe before it is listed here.
 */
const SHARED: { [Name in keyof Writes]?: (args: Parameters<Writes[Name]>[1]) => Lines | undefined } = {
  begin: ({ session, idempotency, query, label }) => [
    sessionLine("fence" in session ? session.sessionId : session.id),
    ...(idempotency ? [`claim:${idempotency.key}`] : []),
    ...(label ? [`event:${label.key}`] : []),
    ...linesOf(query),
  ],
  recordEvents: ({ query, label }) => [...(label ? [`event:${label.key}`] : []), ...linesOf(query)],
  acquire: ({ sessionId }) => [sessionLine(sessionId)],
  commit: ({ lease }) => [sessionLine(lease.sessionId)],
  signal: ({ sessionId }) => [sessionLine(sessionId)],
  reserve: ({ lease, reservation }) => [sessionLine(lease.sessionId), ...namesIn(reservation)],
  settleWrite: ({ id }) => [`write:${id}`],
  beginResend: (id) => [`write:${id}`],
  noteUnderWay: (id) => [`write:${id}`],
  deferWrite: ({ id }) => [`write:${id}`],
  reportWrite: ({ ref }) => [`ref:${ref}`],
  advanceClock: () => ["clock"],
  closeTask: ({ id }) => [`task:${id}`],
  updateTask: ({ id }) => [`task:${id}`],
  settleOutbox: ({ id }) => [`task:${id}`],
  takeDue: () => ["due"],
  expire: () => ["expiry"],
  saveBookmark: ({ key }) => [`bookmark:${key}`],
  saveNote: ({ name }) => [`note:${name}`],
  savePlan: () => [],
  saveCanaryPlans: () => [],
  readRollouts: () => [],
  declareList: (hash) => [`list:${hash}`],
  addListValues: ({ hash }) => [`list:${hash}`],
  buildWanted: ({ track }) => [track.entity],
  readUnsealed: () => ["checkpoints"],
  addCheckpoints: () => ["checkpoints"],
  addRefusals: () => ["refusals"],
  journalAction: () => ["operators"],
  // Which entities these reach is known only to the store.
  addLabels: (labels) => (labels.length > MAX_LABELS_SHARED ? undefined : EVERY_LINE),
  addFeedback: ({ items }) => (items.length > MAX_LABELS_SHARED ? undefined : EVERY_LINE),
  closeCase: () => EVERY_LINE,
};

/** Undefined for a write that must run alone. */
export const sharedLines = (name: keyof Writes, args: unknown): Lines | undefined => SHARED[name]?.(args as never);

/**
 * Events that are loaded take their arrivals in the order of the calls, so that a file's history is the file's.
 * Gives how many such a write takes, and 0 for any other.
 */
export function orderedArrivals(name: keyof Writes, args: unknown): number {
  const isLoaded = name === "recordEvents" || (name === "begin" && (args as Begin).idempotency?.expiresAt === null);
  if (!isLoaded) return 0;
  return (args as Pick<Begin, "label">).label ? 2 : 1;
}

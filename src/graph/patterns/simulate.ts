import { own } from "../../core/json.js";
import { parseDuration } from "../../core/time.js";
import type { RuleTestConfig } from "../config.js";
import type { Graph, GraphRequest } from "../graph.js";
import { preview } from "../rules/checker.js";
import type { NewEvent } from "../store.js";
import { type Match, matchSequence, type SequenceQuery, stepVariables } from "./sequence.js";
import { extendPatternState } from "./state.js";

/** Plays a rule test's `earlier` requests and then its own, as one session, with memory in place of the store. */
export function simulatePatterns(graph: Graph, { earlier = [] }: RuleTestConfig, request: GraphRequest) {
  const time = graph.query(request)?.events[0]?.event.time ?? graph.stepMatches(request)[0]?.time ?? request.timestamp;
  const before = earlier.map(({ input, ago = "" }) => ({ input, timestamp: time - (parseDuration(ago) ?? 0) }));
  const events: NewEvent[] = [];
  const firings = new Map<string, number[]>();

  function answer({ key, subgraph, entity, shape, steps, timezone, fits }: SequenceQuery, now: NewEvent[]) {
    const event = now.find((each) => each.subgraph === subgraph);
    const id = own(event?.entities, entity);
    if (!event || id === undefined) return null;
    const track = events
      .filter((each) => each.subgraph === subgraph && each.entities[entity] === id && each.time <= event.time)
      .sort((a, b) => b.time - a.time);
    const holds = (each: NewEvent, step: number) =>
      preview(steps[step] ?? false).evaluate(stepVariables(each, timezone)) === true;
    const times = matchSequence(shape, event.time, track, holds);
    if (!times) return null;
    const fired = firings.get(key + id) ?? [];
    if (fired.some((at) => at <= event.time && at > event.time - shape.cooldown_ms)) return { times, cooling: true };
    if (fits) firings.set(key + id, [...fired, event.time]);
    return { times };
  }

  let session: ReturnType<typeof extendPatternState> = {};
  let sequences: (Match | null)[] | undefined;
  for (const each of [...before, request]) {
    session = extendPatternState(session.trail, graph.stepMatches(each));
    const query = graph.query({ ...each, eventKey: "test" });
    const now = query?.events.map(({ event }) => event) ?? [];
    sequences = query?.sequences?.map((sequence) => answer(sequence, now) as Match | null);
    events.unshift(...now);
  }
  return { patterns: session.matches, sequences };
}

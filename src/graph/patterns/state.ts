import { own } from "../../core/json.js";
import { LOOK_BACK, type Match, matchSequence, type Shape } from "./sequence.js";

/** How one request fits one of its session's patterns. It is journaled, and carries all that folding needs. */
export type StepMatch = {
  key: string;
  time: number;
  /** The steps that it surely fits. */
  steps: number[];
  /** Present when it fits the last step, or may. */
  ends?: Shape;
};

/** What a session's patterns remember: no text, only which steps each request fitted. */
export type PatternState = {
  /** Newest first, by pattern. */
  recent: Record<string, Pick<StepMatch, "time" | "steps">>[];
  fired_at: Record<string, number>;
};

/** The state after one more request, and the patterns that end at it. A session has none until a step is met. */
export function extendPatternState(
  trail: PatternState | undefined,
  stepMatches: readonly StepMatch[] = [],
): { trail?: PatternState; matches?: Record<string, Match> } {
  if (!trail && stepMatches.length === 0) return {};
  const recent = trail?.recent ?? [];
  const fired_at = { ...trail?.fired_at };
  const matches: Record<string, Match> = {};
  for (const { key, time, steps, ends } of stepMatches) {
    if (!ends) continue;
    const earlier = recent.map((request) => own(request, key));
    const times = matchSequence(ends, time, earlier, (request, step) => request.steps.includes(step));
    if (!times) continue;
    const since = time - (own(fired_at, key) ?? Number.NEGATIVE_INFINITY);
    const isCooling = since >= 0 && since < ends.cooldown_ms;
    matches[key] = isCooling ? { times, cooling: true } : { times };
    if (!isCooling && steps.includes(ends.times.length - 1)) fired_at[key] = time;
  }
  const latest = Object.fromEntries(stepMatches.map(({ key, time, steps }) => [key, { time, steps }]));
  return { trail: { recent: [latest, ...recent].slice(0, LOOK_BACK), fired_at }, matches };
}

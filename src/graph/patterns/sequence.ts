import type { JsonObject } from "../../core/json.js";
import { localTime } from "../../core/time.js";

/** What a pattern asks of the order of requests. It is journaled, so that a session folds with no plan. */
export type Shape = {
  /** For each step, how many requests must fit it. */
  times: number[];
  within_ms?: number;
  in_a_row: boolean;
  cooldown_ms: number;
};

/** A sequence that ends at this request. */
export type Match = {
  /** Of its requests, oldest first. */
  times: number[];
  /** It fired too recently to fire again. */
  cooling?: true;
};

/** Asks whether an entity's earlier events lead up to this one. */
export interface SequenceQuery {
  key: string;
  name: string;
  subgraph: string;
  entity: string;
  shape: Shape;
  /** CEL for each step. */
  steps: string[];
  /** Absent when no step reads the clock. */
  timezone?: string;
  /** This event surely fits the last step, so a match starts the cooldown. */
  fits: boolean;
}

interface TimedInput {
  time: number;
  input: JsonObject;
}

export const lengthOf = ({ times }: Shape): number => times.reduce((sum, count) => sum + count);

export const stepVariables = ({ time, input }: TimedInput, timezone: string | undefined) => ({
  input,
  ...(timezone !== undefined && localTime(time, timezone)),
});

/**
 * The times of a sequence whose last request is at `time`. `earlier` is newest first. Taking the latest request that
 * fits each step leaves the most room for the steps before it, so one pass finds a match if there is one.
 */
export function matchSequence<Earlier extends { time: number }>(
  shape: Shape,
  time: number,
  earlier: Iterable<Earlier | undefined>,
  fits: (request: Earlier, step: number) => boolean,
): number[] | undefined {
  const wanted = shape.times.flatMap((count, step) => Array<number>(count).fill(step)).slice(0, -1);
  const from = time - (shape.within_ms ?? Number.POSITIVE_INFINITY);
  const times = [time];
  for (const request of earlier) {
    const step = wanted.at(-1);
    if (step === undefined) break;
    if (request && request.time > from && fits(request, step)) {
      wanted.pop();
      times.push(request.time);
    } else if (shape.in_a_row) break;
  }
  return wanted.length === 0 ? times.reverse() : undefined;
}

/** A pattern looks at so many requests before this one, and no further. */
export const LOOK_BACK = 200;

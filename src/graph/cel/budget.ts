import type { Frame } from "./term.js";
import { Unknown, unknown } from "./values.js";

// Macros multiply the sizes of values that a caller chooses, so one evaluation has a budget.
// It counts steps and not time, so that a replay ends the same way.
const MAX_STEPS = 1_000_000;
const ITEMS_PER_STEP = 10;
const CHARACTERS_PER_STEP = 100;

export const OVER_BUDGET = unknown(`the expression takes more than ${MAX_STEPS} steps`);

/** False once the budget is spent. */
export function spend(frame: Frame, steps: number): boolean {
  frame.steps += steps;
  return frame.steps <= MAX_STEPS;
}

/** Pays for reading all of a value once. Only a macro can repeat work, so a plain rule is not counted. */
export function spendOnReading(frame: Frame, value: unknown): boolean {
  if (frame.steps === 0) return true;
  if (typeof value === "string") return spend(frame, value.length / CHARACTERS_PER_STEP);
  if (typeof value !== "object" || value === null) return true;
  const parts = Array.isArray(value) ? value : Object.values(value);
  const steps = parts === value ? parts.length / ITEMS_PER_STEP : parts.length;
  return spend(frame, steps) && parts.every((part) => spendOnReading(frame, part));
}

/** Conclusions can hold each other, so a chain of short rules could double one at each step. */
export function withinBudget<T>(value: T) {
  if (typeof value !== "object" || value instanceof Unknown) return value;
  return spendOnReading({ variables: {}, locals: [], steps: 1 }, value) ? value : OVER_BUDGET;
}

const MAX_BUILT_LENGTH = 10_000_000;
const TOO_LONG = unknown(`the result would have more than ${MAX_BUILT_LENGTH} characters or items`);

/** Builds a text or a list of a known length, unless it would be too long. */
export const bounded = <T>(length: number, build: () => T) => (length > MAX_BUILT_LENGTH ? TOO_LONG : build());

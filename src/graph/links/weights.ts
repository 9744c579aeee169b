import { roundExact } from "../../core/decimal.js";

export const roundScore = (score: number): number => roundExact(score, 6);

/** Six places survive being read back as text in every store. */
export const storedWeight = (weight: number): number => Math.max(roundScore(Math.min(weight, 1)), 1e-6);

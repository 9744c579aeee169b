import type { Counts } from "./types";

export const total = (counts: Counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

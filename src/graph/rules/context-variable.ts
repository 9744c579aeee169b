import type { Scene } from "../graph.js";

/** Patterns and weights read the scene itself, so it travels among a rule's variables. No expression can spell this name. */
export const SCENE = "#scene";

export const sceneIn = (variables: Record<string, unknown>): Scene => variables[SCENE] as Scene;

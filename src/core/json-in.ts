import type { Json } from "./json.js";

/** The value that a text holds, or undefined if it is no JSON. */
export function jsonIn(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

import { closest } from "fastest-levenshtein";

/** A name may be a caller's, of any length. */
const MAX_COMPARED = 200;

/** The hint for a misspelt name. */
export function nearestHint(name: string, known: Iterable<string>, whenNone = "None is declared."): string {
  const names = [...known];
  return names.length === 0 ? whenNone : `Did you mean "${closest(name.slice(0, MAX_COMPARED), names)}"?`;
}

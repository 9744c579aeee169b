import type { JsonObject } from "../../core/json.js";
import { percent } from "../../core/printable.js";
import { type Citation, placeOf } from "../../graph/citations/citation.js";
import type { Evidence } from "../../graph/graph.js";
import { oneLine, quoted, timeWords } from "./words.js";

/** The requests that made up a pattern, and the passages that a rule rests on. */
export function groundLines({ matched, cites, result }: Evidence): string[] {
  if (result === "not_fired") return [];
  const requests = ((matched ?? []) as JsonObject[]).map(
    ({ time, weight }) =>
      `${timeWords(String(time))}${weight === undefined ? "" : ` (temporal weight ${Number(Number(weight).toPrecision(2))})`}`,
  );
  return [
    ...(requests.length > 1 ? [`It matched the requests at ${requests.join(", ")}.`] : []),
    ...((cites ?? []) as Citation[]).map(
      (passage) => `It cites ${oneLine(placeOf(passage))} (similarity ${passage.weight}): ${quoted(passage.text)}`,
    ),
  ];
}

/** How a weighted score adds up. */
export const weightedLines = ({ edges }: Evidence): string[] =>
  (edges as JsonObject[]).map(
    ({ name, result, priority, coverage, weight, adds }) =>
      `${name} ${result === "fired" ? "adds" : "may add"} ${adds ?? "an unknown amount"}: priority ${priority} × weight ${weight}, at ${percent(Number(coverage))} coverage.`,
  );

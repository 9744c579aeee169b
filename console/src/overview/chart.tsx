import type { Counts, Overview } from "../api/types";
import { clock, compact, DAY_MS, day, moment, number } from "../i18n/format";
import { t } from "../i18n/text";
import { toneOf, word } from "../i18n/words";

const OWN_COLOURS = 4;
const LABELS = 7;

/** An outcome that the project named itself has no colour of its own, so it gets one by its place. */
export const paintOf = (name: string, index: number) =>
  toneOf(name) === "plain" ? `own-${index % OWN_COLOURS}` : toneOf(name);

/** A height that four equal steps of a round size reach. */
function ceilingOf(most: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  return 4 * ([1, 2, 3, 4, 5, 6, 8, 10].map((step) => step * magnitude).find((step) => 4 * step >= most) ?? most);
}

interface ChartProps {
  overview: Overview;
  /** All outcomes, in the legend's order. */
  outcomes: string[];
  hidden: string[];
  linkTo?: (period: { from: string; to: string }) => string;
}

export function OutcomeChart({ overview: { buckets, from, to }, outcomes, hidden, linkTo }: ChartProps) {
  const shownIn = (counts: Counts) =>
    outcomes.flatMap((name, index) =>
      hidden.includes(name) || !Object.hasOwn(counts, name)
        ? []
        : { name, paint: paintOf(name, index), runs: counts[name] ?? 0 },
    );
  const ceiling = ceilingOf(
    Math.max(...buckets.map((bucket) => shownIn(bucket.outcomes).reduce((sum, { runs }) => sum + runs, 0))),
  );
  const isDays = Date.parse(to) - Date.parse(from) > 2 * DAY_MS;
  const starts = buckets
    .map((bucket) => bucket.from)
    .filter((start, index) => index > 0 && (!isDays || day(start) !== day(buckets[index - 1]?.from ?? start)));
  const labelled = starts.filter((_, index) => index % Math.ceil(starts.length / LABELS) === 0);
  return (
    <div className="chart">
      <div className="chart-grid" aria-hidden>
        {[4, 3, 2, 1, 0].map((step) => (
          <span key={step} data-value={compact((ceiling * step) / 4)} />
        ))}
      </div>
      <ol aria-label={t("Decisions over time")}>
        {buckets.map((bucket, index) => {
          const parts = shownIn(bucket.outcomes);
          return (
            <li
              key={bucket.from}
              data-label={labelled.includes(bucket.from) ? (isDays ? day : clock)(bucket.from) : undefined}
            >
              {parts.length > 0 && (
                <a href={linkTo?.(bucket)}>
                  {parts.map(({ name, paint, runs }) => (
                    <i key={name} className={paint} style={{ height: `${(100 * runs) / ceiling}%` }} />
                  ))}
                  <span className={`tip ${index > buckets.length / 2 ? "left" : ""}`}>
                    <strong>{moment(bucket.from)}</strong>
                    {parts.map(({ name, paint, runs }) => (
                      <span key={name} className="row">
                        <b className={`dot ${paint}`} /> {word(name)} <span className="push">{number(runs)}</span>
                      </span>
                    ))}
                  </span>
                </a>
              )}
            </li>
          );
        })}
      </ol>
    </div>
  );
}

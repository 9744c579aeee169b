import { ArrowRight } from "lucide-react";
import { useState } from "react";
import type { Backtest } from "../api/types";
import { number, percent } from "../i18n/format";
import { t } from "../i18n/text";
import { Card, Figure, Table } from "../ui/layout";
import { Badge, RunLink, Time } from "../ui/values";

const EXAMPLES_SHOWN = 8;

function Totals({ of: { flagged, quality, transitions, rules, conflicts } }: { of: Backtest }) {
  const measures = [
    [t("Flagged"), number(flagged.live), number(flagged.candidate)],
    ...(quality
      ? [
          [t("Precision"), percent(quality.live.precision), percent(quality.candidate.precision)],
          [t("Recall"), percent(quality.live.recall), percent(quality.candidate.recall)],
        ]
      : []),
  ];
  return (
    <div className="halves divided">
      <Table columns={[t("Measure"), `>${t("Live")}`, `>${t("Candidate")}`]}>
        {measures.map(([name, live, candidate]) => (
          <tr key={name}>
            <td>{name}</td>
            <td className="number muted">{live}</td>
            <td className="number strong">{candidate}</td>
          </tr>
        ))}
      </Table>
      <Table columns={[t("What changes"), `>${t("Runs")}`]}>
        {transitions.map(({ from, to, runs }) => (
          <tr key={`${from} ${to}`}>
            <td>
              <span className="row tight">
                <Badge of={from} /> <ArrowRight className="muted" /> <Badge of={to} />
              </span>
            </td>
            <td className="number">{number(runs)}</td>
          </tr>
        ))}
        {rules.map(({ name, change, fired, unknown }) => (
          <tr key={name}>
            <td>
              <Badge of={change} /> <code>{name}</code>{" "}
              {unknown > 0 && <span className="warn">{t("unknown in {n}", { n: unknown })}</span>}
            </td>
            <td className="number">{t("fired in {n}", { n: fired })}</td>
          </tr>
        ))}
        {conflicts.map(({ rule, against, runs }) => (
          <tr key={`${rule} ${against}`}>
            <td className="bad">{t("{rule} opposes {against}", { rule, against })}</td>
            <td className="number">{number(runs)}</td>
          </tr>
        ))}
      </Table>
    </div>
  );
}

export function BacktestReport({ of, note, actions }: { of: Backtest; note?: string; actions?: React.ReactNode }) {
  const { runs, changed, rule_activation_rate, conflict_rate, examples, quality } = of;
  const [showsAll, setShowsAll] = useState(false);
  return (
    <Card title={t("Backtest")} note={note} actions={actions} flush>
      <div className="figures">
        <Figure
          name={t("Runs replayed")}
          value={number(runs)}
          note={t("{n} labelled", { n: quality?.labelled ?? 0 })}
        />
        <Figure name={t("Decisions changed")} value={number(changed)} note={percent(changed / runs)} />
        <Figure name={t("Activation rate")} value={percent(rule_activation_rate)} note={t("a changed rule fired")} />
        <Figure name={t("Conflict rate")} value={percent(conflict_rate)} note={t("it opposed another rule")} />
      </div>
      <Totals of={of} />
      {examples.length > 0 && (
        <Table columns={[t("Changed run"), t("Time"), t("Live"), t("Candidate"), t("Because of"), t("Label")]}>
          {examples
            .slice(0, showsAll ? undefined : EXAMPLES_SHOWN)
            .map(({ run_id, time, from, to, rules, labels, tool }) => (
              <tr key={`${run_id} ${tool} ${from}`}>
                <td>
                  <RunLink id={run_id} /> {tool}
                </td>
                <td className="muted">
                  <Time at={time} />
                </td>
                <td>
                  <Badge of={from} />
                </td>
                <td>
                  <Badge of={to} />
                </td>
                <td className="mono">{rules.join(", ")}</td>
                <td>
                  {labels.length === 0 ? (
                    <span className="muted">–</span>
                  ) : (
                    labels.map((label) => <Badge key={label} of={label} />)
                  )}
                </td>
              </tr>
            ))}
        </Table>
      )}
      {!showsAll && examples.length > EXAMPLES_SHOWN && (
        <div className="card-foot">
          <button type="button" onClick={() => setShowsAll(true)}>
            {t("Show all {n} examples", { n: examples.length })}
          </button>
        </div>
      )}
    </Card>
  );
}

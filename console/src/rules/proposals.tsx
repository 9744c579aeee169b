import { skipToken, useMutation, useQuery } from "@tanstack/react-query";
import { Pickaxe } from "lucide-react";
import { useState } from "react";
import { at, cache, post, useOperator } from "../api/client";
import type { Check, Proposal } from "../api/types";
import { day, dollars, number, percent } from "../i18n/format";
import { type Phrase, t } from "../i18n/text";
import { go, href } from "../route";
import { Expression } from "../ui/expression";
import { Ask, Select } from "../ui/forms";
import { Card, Figure, Table } from "../ui/layout";
import { Empty, Failure, Loading } from "../ui/states";
import { Badge } from "../ui/values";
import { Diff } from "./diff";
import { draftOf } from "./draft";
import type { LiveSubgraph } from "./types";

const SOURCES: Record<string, Phrase> = {
  labels: "From labels",
  decisions: "From the model's decisions",
  sequences: "From sequences of events",
};

type Named = { name: string; condition: string };

/** What each kind of proposal has to show: figures, and a row for each rule. */
function viewOf(proposal: Proposal): {
  figures: React.ReactNode[];
  columns: string[];
  rows: [Named, ...React.ReactNode[]][];
} {
  switch (proposal.from) {
    case "labels":
      return {
        figures: (
          [
            ["precision", t("Precision")],
            ["recall", t("Recall")],
            ["f1", "F1"],
          ] as const
        ).map(([key, name]) => (
          <Figure
            key={key}
            name={name}
            value={percent(proposal.candidate[key])}
            note={t("{value} today", { value: percent(proposal.today[key]) })}
          />
        )),
        columns: [t("Flagged"), t("Precision"), t("Recall")],
        rows: proposal.rules.map((rule) => [rule, number(rule.flagged), percent(rule.precision), percent(rule.recall)]),
      };
    case "decisions":
      return {
        figures: [
          [t("Agreement"), percent(proposal.agreement_rate)],
          [t("Model calls saved"), number(proposal.model_calls_saved)],
          [t("Cost saved"), dollars(proposal.cost_saved_usd)],
        ].map(([name = "", value]) => <Figure key={name} name={name} value={value} />),
        columns: [t("Outcome"), t("Runs"), t("Agreement")],
        rows: proposal.rules.map((rule) => [
          rule,
          <Badge key="" of={rule.decision} />,
          number(rule.decided),
          percent(rule.agreement_rate),
        ]),
      };
    case "sequences":
      return {
        figures: [],
        columns: [t("Entity"), t("Within"), t("Lift"), t("Runs"), t("Precision")],
        rows: proposal.patterns.map((each) => [
          each,
          each.per,
          each.within ?? "–",
          number(each.lift),
          number(each.later.matches),
          percent(each.later.bad_label_rate),
        ]),
      };
  }
}

const WithheldRules = ({ of }: { of: Proposal["withheld"] }) =>
  of.length > 0 && (
    <Card title={t("Withheld")} note={t("found too, but each would fail one of the subgraph's tests")} flush>
      <Table columns={[t("Condition"), t("Test")]}>
        {of.map(({ condition, test }) => (
          <tr key={condition}>
            <td>
              <Expression of={condition} />
            </td>
            <td>{test}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );

function Mined({ subgraph, proposal, onSettled }: { subgraph: string; proposal: Proposal; onSettled(): void }) {
  const { yaml, base } = proposal;
  const reported_on = proposal.from === "sequences" ? undefined : proposal.reported_on;
  const { figures, columns, rows } = viewOf(proposal);
  const draft = draftOf(useOperator().name, subgraph);
  const check = useQuery({
    queryKey: ["check", subgraph, yaml],
    queryFn: () => post<Check>(at`/subgraphs/${subgraph}/check`, { yaml }),
  });
  async function accept(note?: string) {
    const { version } = await post<{ version: number }>(at`/subgraphs/${subgraph}/versions`, { yaml, base, note });
    if (draft.get()?.yaml === yaml) draft.set(undefined);
    onSettled();
    go(href(["rules", subgraph, "versions", version]));
  }
  function edit() {
    draft.set({ yaml, base });
    go(href(["rules", subgraph, "editor"]));
  }
  const hasDraft = ![undefined, yaml].includes(draft.get()?.yaml);
  const actions = (
    <>
      <button type="button" onClick={onSettled}>
        {t("Reject")}
      </button>
      <button
        type="button"
        disabled={hasDraft}
        title={hasDraft ? t("Stage or discard your draft first.") : undefined}
        onClick={edit}
      >
        {t("Edit first")}
      </button>
      <Ask
        title={t("Stage this proposal")}
        verb={t("Accept")}
        look="primary"
        note={t("What changes, and why")}
        done={t("Staged")}
        act={accept}
      >
        <p>{t("It becomes a version and is backtested. It meets no traffic yet.")}</p>
      </Ask>
    </>
  );
  const note = reported_on
    ? t("measured on {from} to {to}, which it was not chosen on", {
        from: day(reported_on.from),
        to: day(reported_on.to),
      })
    : t("each adds to sequence_score, and changes no decision until a band reads that");
  return (
    <>
      <Card title={t("Proposal")} note={note} actions={actions} flush>
        {figures.length > 0 && <div className="figures">{figures}</div>}
        <Table columns={[t("Rule"), t("Condition"), ...columns.map((name) => `>${name}`)]}>
          {rows.map(([{ name, condition }, ...cells]) => (
            <tr key={name}>
              <td className="strong nowrap">{name}</td>
              <td className="wide">
                <Expression of={condition} />
              </td>
              {columns.map((column, index) => (
                <td key={column} className="number">
                  {cells[index]}
                </td>
              ))}
            </tr>
          ))}
        </Table>
      </Card>
      <WithheldRules of={proposal.withheld} />
      {check.data?.diff && <Diff title={t("Changes from the live version")} of={check.data.diff} />}
    </>
  );
}

export function Proposals({ live: { subgraph, agents } }: { live: LiveSubgraph }) {
  const [agent, setAgent] = useState(agents[0]);
  const [from = "labels", setFrom] = useState<string>();
  // Mining can take minutes, so its result is kept while the operator looks at other pages.
  const queryKey = ["proposal", subgraph];
  const proposal = useQuery<Proposal | null>({ queryKey, queryFn: skipToken, gcTime: Number.POSITIVE_INFINITY }).data;
  const mine = useMutation({
    mutationFn: () => post<Proposal>(at`/agents/${agent ?? ""}/mine`, { from, subgraph }),
    onSuccess: (found) => cache.setQueryData(queryKey, found),
  });
  return (
    <>
      <div className="row wrap">
        <Select
          label={t("Source")}
          value={from}
          options={Object.keys(SOURCES)}
          nameOf={(source) => t(SOURCES[source] ?? "From labels")}
          onChange={setFrom}
        />
        <Select label={t("Agent")} value={agent} options={agents} onChange={setAgent} />
        <button
          type="button"
          className={proposal?.is_new ? undefined : "primary"}
          disabled={!agent || mine.isPending}
          aria-busy={mine.isPending}
          onClick={() => mine.mutate()}
        >
          <Pickaxe /> {t("Mine rules")}
        </button>
      </div>
      <Failure error={mine.error} />
      {proposal?.is_new && !mine.isPending ? (
        <Mined subgraph={subgraph} proposal={proposal} onSettled={() => cache.setQueryData(queryKey, null)} />
      ) : (
        <Card>
          {mine.isPending ? (
            <Loading />
          ) : (
            <Empty
              icon={Pickaxe}
              title={
                proposal ? t("Nothing was found that improves on the live rules.") : t("Let history propose rules.")
              }
            >
              {t(
                "Rules are chosen on an earlier period and measured on a later one. Nothing is staged until you accept.",
              )}
            </Empty>
          )}
        </Card>
      )}
      {proposal && !proposal.is_new && !mine.isPending && <WithheldRules of={proposal.withheld} />}
    </>
  );
}

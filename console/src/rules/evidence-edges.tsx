import { BookOpen, Info } from "lucide-react";
import { at, post, useAction, useApi, useOperator } from "../api/client";
import type { AddedDocument, EvidenceEdge } from "../api/types";
import { number, plain, visible } from "../i18n/format";
import { t } from "../i18n/text";
import { word } from "../i18n/words";
import { go, hrefWith, queryText, route } from "../route";
import { placeOf } from "../runs/evidence-layout";
import { Card, Table, Tabs } from "../ui/layout";
import { Empty, Failure, Loaded } from "../ui/states";
import type { LiveSubgraph } from "./types";

const STATUSES = ["proposed", "confirmed", "rejected"];

function useAddDocument() {
  const add = useAction((file: File) => post<AddedDocument>(`/evidence${queryText({ document: file.name })}`, file));
  const showProposed = ({ proposed }: AddedDocument) => proposed.length > 0 && go(hrefWith({ status: "proposed" }));
  const found = add.data && { name: plain(add.data.document), n: add.data.passages, links: add.data.proposed.length };
  return {
    error: add.error,
    progress: (add.isPending || found) && (
      <p className="notice info" role="status">
        <Info />
        {found
          ? t("{name}: {n} {n|passage|passages} read, {links} {links|link|links} proposed.", found)
          : t("Reading the document. The first one can take minutes, while the model loads.")}
      </p>
    ),
    input: (
      <label className="button file" aria-busy={add.isPending}>
        {t("Add a document")}
        <input
          type="file"
          accept=".pdf,.md,.txt"
          disabled={add.isPending}
          onChange={({ target }) => {
            if (target.files?.[0]) add.mutate(target.files[0], { onSuccess: showProposed });
            target.value = "";
          }}
        />
      </label>
    ),
  };
}

export function EvidenceEdges({ live }: { live: LiveSubgraph }) {
  const read = useApi<{ edges: EvidenceEdge[] }>("/evidence");
  const withStatus = (status: string) =>
    read.data?.edges.filter((edge) => edge.subgraph === live.subgraph && edge.status === status) ?? [];
  const { status = withStatus("proposed").length > 0 ? "proposed" : "confirmed" } = route.use().query;
  const judge = useAction(
    ({ id, verb }: { id: string; verb: string }) => post(at`/evidence/${id}/${verb}`),
    () => t("Saved"),
  );
  const adding = useAddDocument();
  const mayJudge = useOperator().can("analyst");
  const tabs = STATUSES.map((each) => ({
    name: word(each),
    href: hrefWith({ status: each }),
    isCurrent: each === status,
    count: withStatus(each).length,
  }));
  const edges = withStatus(status);
  const button = (id: string, verb: string, name: string) => (
    <button type="button" disabled={!mayJudge || judge.isPending} onClick={() => judge.mutate({ id, verb })}>
      {name}
    </button>
  );
  return (
    <>
      <div className="row wrap">
        <Tabs look="segments" label={t("Status")} tabs={tabs} />
        <span className="muted">{t("A rule cites a passage once a person confirms the link.")}</span>
        <span className="push">{mayJudge && adding.input}</span>
      </div>
      <Failure error={judge.error ?? adding.error} />
      {adding.progress}
      <Card flush>
        <Loaded read={read}>
          {() =>
            edges.length === 0 ? (
              <Empty icon={BookOpen} title={t("No passages here.")} />
            ) : (
              <Table columns={[t("Rule"), t("Passage"), `>${t("Similarity")}`, t("By"), `>${t("Verdict")}`]}>
                {edges.map((edge) => (
                  <tr key={edge.id}>
                    <td className="strong nowrap">{edge.rule}</td>
                    <td className="wide">
                      <p className="muted small">{placeOf(edge)}</p>
                      {visible(edge.text)}
                    </td>
                    <td className="number">{number(edge.weight)}</td>
                    <td className="muted nowrap">{edge.by}</td>
                    <td>
                      <div className="row end">
                        {status !== "rejected" && button(edge.id, "reject", t("Reject"))}
                        {status !== "confirmed" && button(edge.id, "confirm", t("Confirm"))}
                      </div>
                    </td>
                  </tr>
                ))}
              </Table>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

import { Info, Pencil, Scale } from "lucide-react";
import { useMemo, useState } from "react";
import { parse } from "yaml";
import { at, post, STOPPERS, useApi, useOperator } from "../api/client";
import type { RuleField } from "../api/types";
import { t } from "../i18n/text";
import { word } from "../i18n/words";
import { href } from "../route";
import { Expression } from "../ui/expression";
import { Confirm } from "../ui/forms";
import { Card, Table } from "../ui/layout";
import { Empty } from "../ui/states";
import { Badge } from "../ui/values";
import type { LiveSubgraph, SubgraphFile } from "./types";

export const useFile = (yaml: string): SubgraphFile => useMemo(() => parse(yaml, { maxAliasCount: -1 }) ?? {}, [yaml]);

export const useFields = (subgraph: string) =>
  useApi<{ fields: RuleField[] }>(at`/subgraphs/${subgraph}/fields`).data?.fields;

function Switch({ live, rule }: { live: LiveSubgraph; rule: string }) {
  const [isAsking, setAsking] = useState(false);
  const isOn = !live.disabled_rules.includes(rule);
  const act = (reason?: string) => post(at`/subgraphs/${live.subgraph}/switches`, { rule, enabled: !isOn, reason });
  const mayStop = useOperator().can(...STOPPERS);
  return (
    <>
      <button
        type="button"
        role="switch"
        className="switch"
        aria-checked={isOn}
        aria-label={rule}
        disabled={!mayStop}
        onClick={() => setAsking(true)}
      />
      {isAsking && (
        <Confirm
          title={isOn ? t("Switch {rule} off?", { rule }) : t("Switch {rule} on?", { rule })}
          verb={isOn ? t("Switch off") : t("Switch on")}
          look={isOn ? "danger" : "primary"}
          note={t("Reason")}
          done={t("Saved")}
          act={act}
          onClose={() => setAsking(false)}
        >
          <p>{t("This applies at once, to every agent on every server.")}</p>
        </Confirm>
      )}
    </>
  );
}

function rowsOf({ rules = [], patterns = [] }: SubgraphFile) {
  return [
    ...rules.map(({ guard, ...rule }) => ({
      ...rule,
      condition: String(rule.condition),
      tag: guard && t("guards {tools}", { tools: [guard].flat().join(", ") }),
    })),
    ...patterns.map(({ sequence = [], pattern_regex, trigger_action, ...pattern }) => ({
      ...pattern,
      condition:
        pattern_regex ?? sequence.map(({ when = "", times }) => (times ? `${times} × ${when}` : when)).join("\n→ "),
      action: trigger_action,
      tag: t("pattern"),
    })),
  ];
}

export function LiveRules({ live }: { live: LiveSubgraph }) {
  const file = useFile(live.yaml);
  const rows = rowsOf(file);
  const features = useFields(live.subgraph)?.filter(({ kind }) => kind === "feature") ?? [];
  const edit = useOperator().can("analyst") && (
    <a className="button primary" href={href(["rules", live.subgraph, "editor"])}>
      <Pencil /> {t("Edit rules")}
    </a>
  );
  return (
    <>
      {!live.file_is_live && (
        <div className="notice info">
          <Info /> {t("The project's file differs from the live version.")}
        </div>
      )}
      <Card
        title={t("{n} {n|rule|rules}", { n: rows.length })}
        note={t("used by {agents}", { agents: live.agents.join(", ") })}
        actions={edit}
        flush
      >
        {rows.length === 0 ? (
          <Empty icon={Scale} title={t("This subgraph has no rules yet.")} />
        ) : (
          <Table columns={[t("On"), t("Rule"), t("Condition"), t("Action"), `>${t("Priority")}`]}>
            {rows.map(({ name, description, condition, action, priority, tag }) => (
              <tr key={name}>
                <td className="narrow">
                  <Switch live={live} rule={name} />
                </td>
                <td className="third">
                  <div className="row tight wrap">
                    <a
                      href={href(["runs"], { rule: name })}
                      title={t("The runs in which it fired")}
                      className="strong"
                      data-row
                    >
                      {name}
                    </a>
                    {tag && <span className="badge plain">{tag}</span>}
                  </div>
                  <p className="muted">{description}</p>
                </td>
                <td>
                  <Expression of={condition} />
                </td>
                <td className="fifth">
                  <Expression of={action} />
                </td>
                <td className="number muted">{priority ?? "–"}</td>
              </tr>
            ))}
          </Table>
        )}
      </Card>
      <div className="halves top">
        {file.decide && (
          <Card title={t("Bands")} note={t("the first match decides")} flush>
            <Table columns={[t("Condition"), t("Outcome")]}>
              {file.decide.map(({ when, decision, ask_model }) => (
                <tr key={when ?? ""}>
                  <td>
                    {when ? <Expression of={String(when)} /> : <span className="muted">{word("otherwise")}</span>}
                  </td>
                  <td>
                    <Badge of={decision} /> {ask_model && <span className="muted">{t("or as the model chooses")}</span>}
                  </td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
        {features.length > 0 && (
          <Card title={t("Features")} flush>
            <Table columns={[t("Name"), t("Definition")]}>
              {features.map(({ name, description }) => (
                <tr key={name}>
                  <td className="mono nowrap">{name}</td>
                  <td className="muted">{description}</td>
                </tr>
              ))}
            </Table>
          </Card>
        )}
      </div>
    </>
  );
}

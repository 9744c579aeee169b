import { Footprints, Hourglass, Info } from "lucide-react";
import { useAgents, useOperator } from "../api/client";
import type { Agent } from "../api/types";
import { duration, visible } from "../i18n/format";
import { t } from "../i18n/text";
import { toneOf, word } from "../i18n/words";
import { go, href, route } from "../route";
import { EvidenceGraph } from "../runs/evidence";
import { Select } from "../ui/forms";
import { Card, Page } from "../ui/layout";
import { Empty, Loaded, Locked } from "../ui/states";
import { Badge, Fields } from "../ui/values";
import { Chat } from "./chat";
import { OrderForm } from "./order-form";
import { type Progress, useRun } from "./use-run";

function Steps({ progress }: { progress: Progress | undefined }) {
  const { steps = [], answer } = progress ?? {};
  const { decision, message: _, ...rest } = answer?.output ?? {};
  return (
    <>
      <Card title={t("Steps")} flush>
        {steps.length === 0 && <Empty icon={Footprints} title={t("Each step appears here as it happens.")} />}
        <ol className="list" aria-live="polite">
          {steps.map(({ id, state, event, tool, tools = [], atMs }) => (
            <li key={id}>
              <div className="row">
                <span className={`state ${state}`}>{state}</span>
                <span className={`nowrap ${toneOf(event)}`}>{word(event)}</span>
                <code className="muted clip">{visible(tool ?? tools.join(", "))}</code>
                <span className="muted push">{duration(atMs)}</span>
              </div>
            </li>
          ))}
        </ol>
      </Card>
      {answer?.approvals?.map(({ id, tool }) => (
        <a key={id} className="notice warn" href={href(["inbox", "approval", id])} target="_blank" rel="noreferrer">
          <Hourglass /> {t("{tool} waits for approval.", { tool })}
        </a>
      ))}
      {answer && (
        <Card
          title={t("Answer")}
          note={<Badge of={typeof decision === "string" ? decision : answer.status} />}
          actions={
            <a className="button" href={href(["runs", answer.run_id])}>
              {t("Open the run")}
            </a>
          }
        >
          <Fields
            of={{
              [t("Decided by")]: word(answer.decided_by ?? ""),
              ...(answer.reason && { [t("Reason")]: word(answer.reason) }),
              ...rest,
            }}
          />
        </Card>
      )}
    </>
  );
}

function Bench({ agent }: { agent: Agent }) {
  const runner = useRun(agent.name);
  const answer = runner.progress?.answer;
  const chats = Object.keys(agent.input.properties ?? {}).join() === "message";
  return (
    <>
      <div className="halves top">
        {chats ? <Chat runner={runner} /> : <OrderForm agent={agent} runner={runner} />}
        <div className="stack">
          <Steps progress={runner.progress} />
        </div>
      </div>
      {answer?.evidence_path?.length ? (
        <Card title={t("Evidence path")}>
          <EvidenceGraph of={answer} />
        </Card>
      ) : null}
    </>
  );
}

export function PlaygroundPage() {
  const read = useAgents();
  const agents = read.data?.agents ?? [];
  const [, asked] = route.use().path;
  const agent = agents.find(({ name }) => name === asked) ?? agents[0];
  const isAdmin = useOperator().can("admin");
  const badges = agent && (
    <>
      <Select
        label={t("Agent")}
        value={agent.name}
        options={agents.map(({ name }) => name)}
        onChange={(name = "") => go(href(["playground", name]))}
      />
      <span className="muted">{agent.description}</span>
    </>
  );
  return (
    <Page title={t("Playground")} badges={badges}>
      <p className={`notice ${agent?.can_write ? "warn" : "info"}`}>
        <Info />{" "}
        {agent?.can_write
          ? t("These are real runs: they are journaled, and this agent's writes really happen.")
          : t("These are real runs: they are journaled, and count towards features.")}
      </p>
      <Loaded read={read}>
        {() =>
          agent &&
          (agent.can_write && !isAdmin ? <Locked roles={["admin"]} /> : <Bench key={agent.name} agent={agent} />)
        }
      </Loaded>
    </Page>
  );
}

import { CircleCheck, SearchX } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { useOperator, usePages, useStatus } from "../api/client";
import type { Case, Task, WorkKind } from "../api/types";
import { plain } from "../i18n/format";
import { type Phrase, t } from "../i18n/text";
import { go, href, route } from "../route";
import { Card, Page, Tabs } from "../ui/layout";
import { Empty, Loaded, Locked, More } from "../ui/states";
import { shortId, Time } from "../ui/values";
import { CaseDetail, TaskDetail } from "./details";

const REFRESH_MS = 10_000;
/** How far down the queue a link's item is looked for. */
const MAX_SOUGHT = 500;

const KINDS: { kind: WorkKind; name: Phrase; about: Phrase }[] = [
  { kind: "approval", name: "Approvals", about: "A call that needs a person's yes waits here." },
  { kind: "unknown_write", name: "Unknown writes", about: "A write that got no clear answer waits here." },
  { kind: "pending_write", name: "Pending writes", about: "A write that has been pending for too long waits here." },
  { kind: "hand_over", name: "Hand-overs", about: "A conversation that an agent gave to a person waits here." },
  { kind: "conflict", name: "Conflicts", about: "Rules of equal priority that disagree are listed here." },
  { kind: "case", name: "Review cases", about: "Each run that is decided “review” opens a case here." },
];

interface Item {
  id: string;
  title: string;
  score?: [name: string, value: unknown];
  line: string;
  at: string;
  detail: ReactNode;
}

const taskItem = (task: Task): Item => {
  const { tool, args, reason, conclusion, rules } = task.detail;
  const line = args
    ? Object.entries(args).map(([name, value]) => `${plain(name)}: ${plain(value)}`)
    : rules?.map(({ name }) => name);
  return {
    id: task.id,
    title: tool ?? conclusion ?? task.agent,
    line: line?.join(" · ") ?? plain(reason),
    at: task.created_at,
    detail: <TaskDetail task={task} />,
  };
};

const caseItem = (item: Case): Item => {
  const [score] = Object.entries(item.output).filter(([, value]) => typeof value === "number");
  return {
    id: item.run_id,
    title: t("Case {id}", { id: shortId(item.run_id) }),
    score,
    line: item.evidence_path
      .flatMap(({ result, action, name }) => (action && result !== "cooling_down" ? name : []))
      .join(", "),
    at: item.opened_at,
    detail: <CaseDetail item={item} />,
  };
};

function Queue({ kind, about, id }: { kind: WorkKind; about: Phrase; id: string | undefined }) {
  const [path, field, query] = kind === "case" ? ["/cases", "cases", {}] : ["/inbox", "tasks", { kind }];
  const pages = usePages<Task | Case>(path, field, query, REFRESH_MS);
  const items = pages.data?.map((each) => ("kind" in each ? taskItem(each) : caseItem(each))) ?? [];
  const chosen = items.find((item) => item.id === id);
  const first = items[0]?.id;
  const { hasNextPage, isFetching, isError, fetchNextPage } = pages;
  const shown = useRef<string>(undefined);
  useEffect(() => {
    if (chosen) shown.current = id;
    // The link always names what is shown, so a refresh cannot put another item under the pointer.
    else if (id === undefined && first) go(href(["inbox", kind, first]), { replace: true });
    else if (id !== shown.current && items.length < MAX_SOUGHT && hasNextPage && !isFetching && !isError)
      void fetchNextPage();
  });

  return (
    <Loaded read={pages}>
      {() =>
        items.length === 0 ? (
          <Card>
            <Empty icon={CircleCheck} title={t("Nothing is waiting.")}>
              {t(about)}
            </Empty>
          </Card>
        ) : (
          <div className="with-list">
            <Card flush>
              <ul className="list">
                {items.map(({ id: each, title, score, line, at }) => (
                  <li key={each}>
                    <a href={href(["inbox", kind, each])} aria-current={each === id} data-row>
                      <span className="row">
                        <strong className="clip">{title}</strong>
                        {score && (
                          <span className="badge warn" title={score[0]}>
                            {plain(score[1])}
                          </span>
                        )}
                        <span className="muted small push">
                          <Time at={at} ago />
                        </span>
                      </span>
                      <span className="muted clip">{line}</span>
                    </a>
                  </li>
                ))}
              </ul>
              <More pages={pages} />
            </Card>
            <div className="stack" key={id}>
              {chosen?.detail ?? (
                <Card>
                  <Empty
                    icon={id === shown.current ? CircleCheck : SearchX}
                    title={
                      hasNextPage && id !== shown.current
                        ? t("This item is not among those that are shown.")
                        : t("This item is no longer open.")
                    }
                  >
                    <a
                      className="button primary"
                      href={href(["inbox", kind])}
                      ref={(link) => void (document.activeElement === document.body && link?.focus())}
                    >
                      {t("Go to the next")}
                    </a>
                  </Empty>
                </Card>
              )}
            </div>
          </div>
        )
      }
    </Loaded>
  );
}

export function InboxPage() {
  const [, asked, id] = route.use().path;
  const status = useStatus();
  const open = status.data?.open;
  const seesCases = useOperator().can("analyst", "auditor");
  const current = KINDS.find(({ kind }) => kind === asked);
  const kinds = KINDS.filter(({ kind }) => kind !== "case" || seesCases);
  const busiest = open && (kinds.find(({ kind }) => open[kind] > 0)?.kind ?? "approval");
  useEffect(() => {
    if (!current && busiest) go(href(["inbox", busiest]), { replace: true });
  }, [current, busiest]);
  const tabs = kinds.map(({ kind, name }) => ({
    name: t(name),
    href: href(["inbox", kind]),
    isCurrent: kind === asked,
    count: open?.[kind],
  }));
  return (
    <Page title={t("Inbox")} tabs={<Tabs label={t("Inbox")} tabs={tabs} />}>
      {!current && <Loaded read={status}>{() => null}</Loaded>}
      {current &&
        (kinds.includes(current) ? (
          <Queue key={asked} {...current} id={id} />
        ) : (
          <Locked roles={["analyst", "auditor"]} />
        ))}
    </Page>
  );
}

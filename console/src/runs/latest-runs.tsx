import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { READERS, useOperator } from "../api/client";
import { t } from "../i18n/text";
import { href, type Query } from "../route";
import { Card } from "../ui/layout";
import { Loaded } from "../ui/states";
import { Badge, Time } from "../ui/values";
import { searchRuns } from "./search";

export function useLatestRuns(filters: Query, limit: number) {
  const enabled = useOperator().can(...READERS);
  return useQuery({
    queryKey: ["latest runs", filters, limit],
    queryFn: ({ signal }) => searchRuns(filters, limit, signal),
    enabled,
  });
}

interface Props {
  filters: Query;
  title: string;
  note?: ReactNode;
  limit?: number;
}

export function LatestRuns({ filters, title, note, limit = 6 }: Props) {
  const read = useLatestRuns(filters, limit);
  return (
    <Card title={title} note={note} actions={<a href={href(["runs"], filters)}>{t("See all")}</a>} flush>
      <Loaded read={read}>
        {({ runs }) => (
          <ul className="list">
            {runs.length === 0 && <li className="muted padded">{t("No runs were found.")}</li>}
            {runs.map(({ run_id, time, decision, status, rules }) => (
              <li key={run_id}>
                <a className="row" href={href(["runs", run_id])}>
                  <Time at={time} />
                  <span className="muted clip">{rules.join(", ")}</span>
                  <span className="push">
                    <Badge of={decision ?? status} />
                  </span>
                </a>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

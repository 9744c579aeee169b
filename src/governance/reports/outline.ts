import type { Item, Outline } from "../../audit/explain/outline.js";
import { percent } from "../../core/printable.js";
import { MIN_RUNS_FOR_DRIFT } from "./drift.js";
import type { Check, Report } from "./reporter.js";

type AgentReport = Report["agents"][number];

const count = (number: number) => number.toLocaleString("en-US");
const orElse = (items: Item[], text: string): Item[] => (items.length > 0 ? items : [{ text, tone: "quiet" }]);

const CHECKS: Record<Check["name"], string> = {
  rate_limit_refusals: "Rate-limit refusals on the worst day",
  conflict_rate: "Runs in which rules conflict",
  steps_exceeded_rate: "Runs that used up their steps",
  evidence_coverage: "Decisions that rest on evidence",
};

function checkItem({ name, agent, value, limit, flagged }: Check, { agents, refusals }: Report): Item {
  const figure = name === "rate_limit_refusals" ? count : percent;
  const title = `${agent === null ? "" : `${agent}: `}${CHECKS[name]}`;
  if (value === null) return { tag: "no data", tone: "quiet", text: title };
  const details = {
    rate_limit_refusals: refusals.map(
      ({ from, sources }) =>
        `The day from ${from}: ${sources.map(({ source, refusals }) => `${source} ${count(refusals)}`).join(", ")}`,
    ),
    conflict_rate: agents
      .find((each) => each.agent === agent)
      ?.conflicts.map(({ rule, against, runs }) => `${rule} against ${against}: ${count(runs)}`),
    steps_exceeded_rate: [],
    evidence_coverage: [],
  }[name];
  const text = `${title}: ${figure(value)} (${name === "evidence_coverage" ? "at least" : "at most"} ${figure(limit)})`;
  return flagged ? { tag: "FLAG", tone: "doubt", text, details } : { tag: "ok", text, details };
}

function timeItems({ runs, decided_by: { graph, model, fallback }, states }: AgentReport): Item[] {
  return [
    {
      text: `Runs: ${count(runs)}. Decided by the rules: ${count(graph)}, the model: ${count(model)}, the fallback: ${count(fallback)}.`,
    },
    ...states
      .filter(({ total_ms }) => total_ms > 0)
      .map(({ state, total_ms, share }) => ({
        tag: state,
        text: `${share === null ? "" : `${percent(share)}, `}${count(total_ms)} ms in all`,
      })),
  ];
}

function driftItems({ drift }: AgentReport): Item[] {
  if (!drift) return orElse([], `This period and the one before need ${MIN_RUNS_FOR_DRIFT} runs each.`);
  const items = drift.map(
    ({ name, psi, shifted, median_before: was, median_now: is }): Item => ({
      tag: shifted ? "shifted" : "moving",
      ...(shifted && { tone: "loud" }),
      text: `${name}: index ${psi}${was === null || is === null ? "" : `, median from ${count(was)} to ${count(is)}`}`,
    }),
  );
  return orElse(items, "Nothing has moved.");
}

function agentSections(report: AgentReport): Outline["sections"] {
  const { agent, runs, dead_rules, candidates } = report;
  const dead = dead_rules.map(({ subgraph, name, kind, unknown }) => ({
    tag: kind,
    text: `${name}, in ${subgraph}${unknown > 0 ? `. Runs in which it could not be judged: ${count(unknown)}` : ""}`,
  }));
  const mined = candidates?.map(({ from, gain, conditions }) => ({
    tag: from,
    text: `${gain} \`troika mine DIR --agent ${agent} --from ${from} --out FILE\` writes the rules.`,
    details: conditions,
  }));
  return [
    ...(runs === 0
      ? [{ title: `${agent}: runs`, items: orElse([], "There were none.") }]
      : [
          { title: `${agent}: runs and their time`, items: timeItems(report) },
          { title: `${agent}: rules that never fired`, items: orElse(dead, "None.") },
          { title: `${agent}: drift from the period before`, items: driftItems(report) },
        ]),
    ...(mined ? [{ title: `${agent}: new candidates`, items: orElse(mined, "Mining found none.") }] : []),
  ];
}

/** A report in words, for the text and the page alike. */
export function reportOutline(report: Report): Outline {
  const { period, from, to, checks, agents, staged } = report;
  const waiting = staged.map(({ subgraph, version, author, note }) => ({
    text: `${subgraph}, version ${version}, by ${author}`,
    details: note ? [note] : [],
  }));
  return {
    title: `Troika: ${period} report`,
    lead: [
      `From ${from} to ${to}.`,
      `Checks flagged: ${checks.filter(({ flagged }) => flagged).length} of ${checks.length}.`,
    ],
    sections: [
      { title: "Checks", items: checks.map((check) => checkItem(check, report)) },
      ...agents.flatMap(agentSections),
      ...(waiting.length > 0 ? [{ title: "Staged versions that wait", items: waiting }] : []),
    ],
  };
}

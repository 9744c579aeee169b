import { counted, grouped, percent } from "../../../core/printable.js";
import type { Proposal } from "../../../governance/mining/miner.js";
import { cautionsOn } from "../../../governance/mining/miner.js";
import { section } from "../rules/words.js";

type From<Kind> = Extract<Proposal, { from: Kind }>;

const periodWords = ({ chosen_on, reported_on }: From<"labels" | "decisions">): string[] =>
  Object.entries({ "Chosen on": chosen_on, "Reported on": reported_on }).map(
    ([title, { from, to, requests, sampled }]) =>
      `${title} ${counted(requests, "request")}, ${from} to ${to}${sampled < requests ? `, estimated from a sample of ${grouped(sampled)}` : ""}.`,
  );

function labelWords(proposal: From<"labels">): string[] {
  const quality = ({ flagged, precision, recall }: From<"labels">["today"]) =>
    `flags ${flagged}, precision ${percent(precision)}, recall ${percent(recall)}`;
  return [
    ...periodWords(proposal),
    ...section(
      "Rules",
      proposal.rules.flatMap((rule) => [`${rule.name}: ${rule.condition}`, `  ${quality(rule)}`]),
    ),
    ...Object.entries({ Today: proposal.today, Candidate: proposal.candidate }).map(
      ([title, figures]) => `${title}: ${quality(figures)}, F1 ${figures.f1?.toFixed(2) ?? "none"}.`,
    ),
    ...section("Take care", cautionsOn(proposal)),
  ];
}

const decisionWords = (proposal: From<"decisions">): string[] => [
  ...periodWords(proposal),
  ...section(
    "Rules",
    proposal.rules.flatMap(({ name, condition, decision, decided, agreement_rate }) => [
      `${name}: ${decision} when ${condition}`,
      `  decides ${decided}, agreement ${percent(agreement_rate)}`,
    ]),
  ),
  `They decide ${counted(proposal.decided, "request")} with agreement ${percent(proposal.agreement_rate)}, and save ${proposal.model_calls_saved} of ${counted(proposal.model_calls, "model call")}.`,
];

const sequenceWords = ({ chosen_until, patterns }: From<"sequences">): string[] => [
  `Chosen on the requests up to ${chosen_until}.`,
  ...section(
    "Patterns",
    patterns.flatMap(({ name, per, within, condition, lift, earlier, later }) => [
      `${name}: per ${per}, ${condition}${within ? `, within ${within}` : ""}`,
      `  ${lift} times as often as by chance; seen ${counted(earlier.matches, "time")}, and later ${later.matches}, of which ${percent(later.bad_label_rate)} have a bad label`,
    ]),
  ),
];

function foundWords(proposal: Proposal): string[] {
  switch (proposal.from) {
    case "labels":
      return labelWords(proposal);
    case "decisions":
      return decisionWords(proposal);
    case "sequences":
      return sequenceWords(proposal);
  }
}

export const proposalWords = (proposal: Proposal): string[] => [
  ...foundWords(proposal),
  ...section(
    "Withheld",
    proposal.withheld.map(({ condition, test }) => `${condition}: it would fail the test "${test}"`),
  ),
  ...section(
    "Fields left out",
    proposal.left_out.map(({ field, reason }) => `${field}: ${reason}`),
  ),
];

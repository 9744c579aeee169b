import type { Proposal } from "./miner.js";

const NEARLY_ALL = 0.98;

/** Signs that a proposal's figures rest on what a live request would not know. */
export function cautionsOn({ rules, label_delay_ms }: Extract<Proposal, { from: "labels" }>): string[] {
  const cautions = rules
    .filter(({ precision, recall }) => Math.min(precision ?? 0, recall ?? 0) >= NEARLY_ALL)
    .map(
      ({ name }) =>
        `${name} all but equals the label. If a field that it reads is filled in after the outcome, name that with --ignore.`,
    );
  if (label_delay_ms === 0 && rules.length > 0) {
    cautions.push(
      "The labels are dated with their requests, which flatters a rule that counts them. If yours come later, load them with --label-delay.",
    );
  }
  return cautions;
}

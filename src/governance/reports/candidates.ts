import { TroikaError } from "../../core/errors.js";
import { percent } from "../../core/printable.js";
import type { Agent } from "../../loop/plan/agent.js";
import { cautionsOn, MINED_FROM, type Miner, type Proposal } from "../mining/miner.js";

/** What is worth a person's time in a proposal, if anything. */
function gainOf(proposal: Proposal): string | undefined {
  switch (proposal.from) {
    case "labels": {
      const [was, is] = [proposal.today.f1 ?? 0, proposal.candidate.f1 ?? 0];
      if (is < was + 0.01) return undefined;
      return [`F1 would go from ${was.toFixed(2)} to ${is.toFixed(2)}.`, ...cautionsOn(proposal)].join(" ");
    }
    case "decisions": {
      const { model_calls_saved: saved, model_calls: calls, agreement_rate: rate } = proposal;
      return saved > 0
        ? `They would save ${saved} of ${calls} model calls, with agreement ${percent(rate)}.`
        : undefined;
    }
    case "sequences":
      return proposal.patterns.some(({ later }) => later.matches > 0)
        ? "They recur in the later period too."
        : undefined;
  }
}

/** Mines in each way that the agent's history allows. */
export async function candidatesOf(miner: Miner, agent: Agent) {
  const candidates = [];
  for (const from of MINED_FROM) {
    if (from === "decisions" && agent.plan.model.length === 0) continue;
    const proposal = await miner.mine({ agent: agent.name, from }).catch((error) => {
      // It has too little history or no subgraph, or what was found does not suit another agent of that subgraph.
      if (error instanceof TroikaError && ["CONFLICT", "BAD_PROJECT"].includes(error.code)) return undefined;
      throw error;
    });
    const gain = proposal?.is_new && gainOf(proposal);
    if (!proposal || !gain) continue;
    const found = proposal.from === "sequences" ? proposal.patterns : proposal.rules;
    candidates.push({ from, subgraph: proposal.subgraph, gain, conditions: found.map(({ condition }) => condition) });
  }
  return candidates;
}

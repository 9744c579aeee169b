import { type Command, Option } from "commander";
import { GatesFailed } from "../../../governance/rollout/gates.js";
import type { Rollouts } from "../../../governance/rollout/rollouts.js";
import { withProject } from "../../open-project.js";
import { byOption } from "../../operator.js";
import { printResult, setFailed } from "../../output.js";
import { type Common, onSubgraph, versionArgument } from "./shared.js";
import { gatesWords, statusWords } from "./words.js";

type Options = Common & { by: string; override?: string; shadow?: boolean; reason?: string };

const overrideOption = () => new Option("--override <reason>", "go on although a gate fails");
const reasonOption = () => new Option("--reason <text>", "why, for the journal");

const move = (dir: string, options: Common, work: (rollouts: Rollouts) => ReturnType<Rollouts["promote"]>) =>
  withProject(dir, async ({ rollouts }) => {
    try {
      const status = await work(rollouts);
      printResult(options, { ok: true, ...status }, statusWords(status));
    } catch (error) {
      if (!(error instanceof GatesFailed)) throw error;
      const words = [
        ...gatesWords("Nothing was changed", error.gates),
        "To go on all the same, give --override and a reason.",
      ];
      printResult(options, { ok: false, gates: error.gates }, words.join("\n"));
      setFailed();
    }
  });

export function defineMoves(rules: Command): void {
  onSubgraph(rules, "canary", "Give a staged version its share of the traffic.")
    .addArgument(versionArgument())
    .option("--shadow", "give it no traffic, and only judge what it would have done")
    .addOption(overrideOption())
    .addOption(byOption())
    .action((dir: string, subgraph: string, version: number, options: Options) =>
      move(dir, options, (rollouts) => rollouts.startTrial(subgraph, version, options)),
    );

  onSubgraph(rules, "promote", "Make a version live.")
    .addArgument(versionArgument())
    .addOption(overrideOption())
    .addOption(byOption())
    .action((dir: string, subgraph: string, version: number, options: Options) =>
      move(dir, options, (rollouts) => rollouts.promote(subgraph, version, options)),
    );

  onSubgraph(rules, "rollback", "Take a version out of production, its trial or staging.")
    .addArgument(versionArgument("[version]", "default: the one in a trial, or else the live one"))
    .addOption(reasonOption())
    .addOption(byOption())
    .action((dir: string, subgraph: string, version: number | undefined, options: Options) =>
      move(dir, options, (rollouts) => rollouts.rollBack(subgraph, { ...options, version })),
    );

  for (const enabled of [false, true]) {
    onSubgraph(
      rules,
      enabled ? "enable" : "disable",
      enabled ? "Switch a rule on again." : "Switch a rule off at once.",
    )
      .argument("<rule>", "the name of a rule or a pattern")
      .addOption(reasonOption())
      .addOption(byOption())
      .action((dir: string, subgraph: string, rule: string, options: Options) =>
        move(dir, options, (rollouts) => rollouts.switchRule(subgraph, rule, { ...options, enabled })),
      );
  }
}

import { Argument, type Command } from "commander";
import { jsonOption, projectCommand, wholeNumber } from "../../options.js";

export interface Common {
  json?: boolean;
}

export const versionNumber = wholeNumber(1, Number.MAX_SAFE_INTEGER);

export const versionArgument = (spelling = "<version>", description = "the version's number") =>
  new Argument(spelling, description).argParser(versionNumber);

/** A command whose first arguments are a project and one of its subgraphs. */
export const onSubgraph = (rules: Command, name: string, description: string): Command =>
  projectCommand(rules, name, description).argument("<subgraph>", "the subgraph's name").addOption(jsonOption());

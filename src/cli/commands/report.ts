import { type Command, Option } from "commander";
import { asHtml, asText } from "../../audit/explain/render.js";
import { reportOutline } from "../../governance/reports/outline.js";
import { PERIODS, type ReportOptions } from "../../governance/reports/reporter.js";
import { agentNamed, withProject } from "../open-project.js";
import { dirArgument, instant, jsonOption } from "../options.js";
import { printResult, setFailed } from "../output.js";

export function define(command: Command): void {
  command
    .addArgument(dirArgument())
    .addOption(new Option("--period <period>", "the last 1, 7 or 30 days").choices(PERIODS).default("daily"))
    .option("--until <time>", "where the period ends (default: now)", instant)
    .option("--agent <name>", "only this agent")
    .option("--no-mine", "look for no new candidates, which takes most of the time")
    .addOption(new Option("--html", "print a page that needs no other file").conflicts("json"))
    .addOption(jsonOption())
    .action((dir: string, options: ReportOptions & { html?: boolean; json?: boolean }) =>
      withProject(dir, async (project) => {
        if (options.agent !== undefined) agentNamed(project, options.agent);
        const report = await project.reporter.report(options);
        printResult(options, report, (options.html ? asHtml : asText)(reportOutline(report)));
        if (!report.ok) setFailed();
      }),
    );
}

import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { troika } from "../support/cli.js";
import { runProgram } from "../support/programs.js";
import { tempFolder } from "../support/temp.js";
import { CHART, EVERYTHING, helm, render } from "./chart.js";

const objectsOf = async (settings: string) => parseAllDocuments(await render(settings)).map((each) => each.toJS());

describe.skipIf(!helm)("the Helm chart", () => {
  it("passes helm lint, and names a value that it lacks", async () => {
    expect(await runProgram(helm, ["lint", "--strict", CHART, "--set", EVERYTHING])).toMatchObject({ code: 0 });
    const flags = ["--kube-version", "1.34.0", "--set", "secret=risk"];
    expect((await runProgram(helm, ["template", "risk", CHART, ...flags])).stderr).toContain("Set `image`");
  });

  it("has each part, and leaves out what is switched off", async () => {
    const kinds = async (settings: string) =>
      [...new Set((await objectsOf(settings)).map(({ kind }) => kind))].sort().join(" ");
    expect(await kinds(EVERYTHING)).toBe(
      "CronJob Deployment HorizontalPodAutoscaler Ingress PodDisruptionBudget Service StatefulSet",
    );
    const off =
      "subgraphs.enabled=false,runtime.autoscaling.enabled=false,jobs.precompute.schedule=,jobs.mine.schedule=,jobs.report.schedule=";
    expect(await kinds(`image=risk:1,secret=risk,${off}`)).toBe("Deployment PodDisruptionBudget Service");
  });

  it("passes on a large number in `env` by its digits", async () => {
    const values = join(tempFolder({ "values.yaml": 'env: { RATE: 2000000, OPEN: true, ID: "007" }' }), "values.yaml");
    const flags = ["--kube-version", "1.34.0", "--set", "image=risk:1,secret=risk", "--values", values];
    const { stdout } = await runProgram(helm, ["template", "risk", CHART, ...flags]);

    for (const value of ["2000000", "true", "007"]) expect(stdout).toContain(`value: "${value}"`);
  });

  it("gives its jobs commands that the command line takes", async () => {
    const dir = tempFolder();
    await troika(["init", dir]);
    const jobs = (await objectsOf(EVERYTHING)).filter(({ kind }) => kind === "CronJob");
    expect(jobs).toHaveLength(3);
    for (const job of jobs) {
      const { args } = job.spec.jobTemplate.spec.template.spec.containers[0];
      const { stderr } = await troika(
        args.map((arg) => (arg === "/project" ? dir : arg.replace("/tmp", tempFolder()))),
      );
      expect(stderr).not.toMatch(/unknown (option|command)|required option|too many arguments|is invalid/);
    }
  });
});

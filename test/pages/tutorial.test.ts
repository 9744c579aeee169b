import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { jsonLines, startServer, troika } from "../support/cli.js";
import { mockModel } from "../support/mock-model.js";
import { tempFolder } from "../support/temp.js";
import { blockOf, blocksOf, readdressed, shellIn } from "./support.js";

/** In the page, "…" stands for any text. */
const patternOf = (shown: string) => new RegExp(shown.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("…", ".*"));

it("follows the tutorial from an empty folder, and gets what it shows", async () => {
  const cwd = tempFolder();
  const model = await mockModel([{ calls: [{ tool: "pay_claim", args: { claim_id: "C1", amount: 40 } }] }, "Paid."]);
  const env = { MODEL_URL: model.url };
  const project = join(cwd, "troika.yaml");
  let runId = "";
  for (const { language, edit, target, text } of blocksOf("docs/tutorial.md")) {
    if (edit === "under") {
      writeFileSync(
        project,
        readFileSync(project, "utf8").replace(`${target}:\n`, (key) => key + text),
      );
    } else if (edit) {
      mkdirSync(dirname(join(cwd, target)), { recursive: true });
      appendFileSync(join(cwd, target), text);
    } else if (language === "console") {
      const [, stdin, command = "", shown = ""] = /^\$ (?:echo "(.*?)" \| )?troika (.*?)\n(.*)/s.exec(text) ?? [];
      const args = command.replace("RUN_ID", runId).split(" ");
      const ended = await troika(args, { cwd, stdin, env });
      expect(ended, command).toMatchObject({ code: 0, stdout: expect.stringMatching(patternOf(shown)) });
      if (args[0] === "run") runId = jsonLines(ended.stdout).at(-1).run_id;
    } else {
      const { url } = await startServer(cwd, { env });
      const answer = await shellIn(cwd).run(readdressed(text, "http://127.0.0.1:8080", url));
      expect(JSON.parse(answer)).toMatchObject({ output: { decision: "approve" } });
    }
  }
  expect(JSON.parse(model.requests[1]?.messages.at(-1)?.content ?? "")).toMatchObject({ data: { paid: 40 } });
}, 180_000);

it("passes the scenario of the page on testing", async () => {
  const dir = tempFolder({ "page.yaml": blockOf("docs/testing.md", "yaml") });
  const { stdout } = await troika(["test", "examples/support", join(dir, "page.yaml")]);
  expect(stdout).toContain("OK: 1 scenario passed.");
});

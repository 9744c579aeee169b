// Scores `troika mine`, troika-spark and troika-lstm on the Fraud Detection Handbook's transactions. Each learns from
// days 1 to 38, with labels a week late, and staging backtests its candidate on days 46 to 60. A second call resumes.
// Usage: node bench/jobs/handbook.mjs TRANSACTIONS.csv.gz FOLDER, with troika-spark and troika-lstm on the PATH
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { parse, stringify } from "yaml";
import { handbookProject } from "./handbook-project.mjs";

const CLI = resolve(import.meta.dirname, "../../dist/cli/main.js");

const dir = resolve(process.argv[3]);
const days = handbookProject(process.argv[2], dir);
process.chdir(dir);

/** Gives the program's report. One that is already there is not made again. */
async function step(name, program, ...args) {
  if (!existsSync(`${name}.json`)) {
    const child = spawn(program, args, { stdio: ["ignore", openSync(`${name}.partial`, "w"), 2] });
    const [code] = await once(child, "close");
    if (code !== 0) throw new Error(`The step "${name}" failed.`);
    renameSync(`${name}.partial`, `${name}.json`);
    console.error(`${new Date().toISOString()} The step "${name}" is done.`);
  }
  return read(`${name}.json`);
}
const troika = (name, ...args) => step(name, process.execPath, CLI, ...args);
const read = (file) => parse(readFileSync(file, "utf8"));

await troika("days-1-38", ...days(1, 38), "--history-only");
await troika("mine", "mine", ".", "--agent", "fraud", "--out", "built_in.yaml", "--json");
await troika("export", "export", ".", "--agent", "fraud", "--out", "export", "--json");
await step("spark", "troika-spark", "export", "--out", "spark", "--only", "rules");
await step("lstm", "troika-lstm", "export", "--entity", "customer", "--project", ".", "--out", "lstm.yaml");
await troika("days-39-45", ...days(39, 45), "--history-only");

// The LSTM's candidate goes live, where it decides nothing. The backtests then take its scores from the journal.
const lstm = read("lstm.yaml");
// The score's worth is measured here, not the machine's speed.
lstm.features["customer.anomaly"].model.timeout_ms = 10_000;
writeFileSync("rules.yaml", stringify(lstm));
await troika("days-46-60", ...days(46, 60));

function withLstm(name, { features, rules = [], decide }) {
  const candidate = {
    ...lstm,
    features: { ...features, ...lstm.features },
    rules: [...rules, ...lstm.rules],
    decide: [{ when: "anomaly_score > 0", decision: "review" }, ...decide],
  };
  writeFileSync(name, stringify(candidate));
  return name;
}
const candidates = {
  built_in: "built_in.yaml",
  spark: "spark/rules.yaml",
  lstm: withLstm("lstm_alone.yaml", { decide: lstm.decide }),
  built_in_and_lstm: withLstm("built_in_and_lstm.yaml", read("built_in.yaml")),
  spark_and_lstm: withLstm("spark_and_lstm.yaml", read("spark/rules.yaml")),
};

const scores = {};
for (const [name, file] of Object.entries(candidates)) {
  const { backtest } = await troika(`stage-${name}`, "rules", "stage", ".", "fraud", file, "--json");
  const { runs, rules, flagged, quality } = backtest;
  const { precision, recall, true_positives: caught } = quality.candidate;
  const unknown = rules.reduce((sum, rule) => sum + rule.unknown, 0);
  const f1 = (2 * caught) / (flagged.candidate + quality.positives);
  scores[name] = {
    runs,
    unknown,
    frauds: quality.positives,
    flagged: flagged.candidate,
    caught,
    precision,
    recall,
    f1,
  };
}
console.log(JSON.stringify(scores, null, 1));

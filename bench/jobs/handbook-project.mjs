// A project with no rules for the Fraud Detection Handbook's transactions, which test/slow/mining.test.ts also uses.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { stringify } from "yaml";

const PROJECT = `
agents:
  fraud:
    deadline_ms: 60000
    input:
      type: object
      required: [TX_DATETIME, CUSTOMER_ID, TERMINAL_ID, TX_AMOUNT]
      properties:
        TX_DATETIME: { type: string, format: date-time }
        CUSTOMER_ID: { type: string }
        TERMINAL_ID: { type: string }
        TX_AMOUNT: { type: number }
    subgraphs: [fraud]
subgraphs:
  fraud: rules.yaml
governance: { backtest_runs: 150000 }
`;

const NO_RULES = {
  time: "input.TX_DATETIME",
  entities: { customer: "input.CUSTOMER_ID", terminal: "input.TERMINAL_ID" },
  decide: [{ decision: "approve" }],
};

const dayOf = (line) => (Date.parse(line.split(",")[1].slice(0, 10)) - Date.parse("2018-04-01")) / 86_400_000 + 1;

/** Writes the project. Its result writes a file of some days, counted from 1, and gives the `troika run` that takes it. */
export function handbookProject(transactions, dir) {
  const [header, ...lines] = gunzipSync(readFileSync(transactions)).toString().trim().split("\n");
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, "troika.yaml"), PROJECT);
  writeFileSync(join(dir, "rules.yaml"), stringify(NO_RULES));
  return (first, last) => {
    const file = join(dir, `from-day-${first}.csv`);
    const rows = lines.filter((line) => dayOf(line) >= first && dayOf(line) <= last);
    writeFileSync(file, [header, ...rows].join("\n"));
    return ["run", dir, file, "--agent", "fraud", "--label", "TX_FRAUD", "--label-delay", "7d", "--json"];
  };
}

import { loadavg } from "node:os";

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const figure = (value, digits = 0) =>
  value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });

/** The median, with the least and the most. */
export const spread = (values, digits = 0) =>
  `${figure(median(values), digits)} (${figure(Math.min(...values), digits)} to ${figure(Math.max(...values), digits)})`;

/** Round by round, since rounds that ran close together met much the same machine. */
export const ratios = (values, bases) => values.map((value, round) => value / bases[round]);

export const tell = (text) => console.error(`${new Date().toISOString().slice(11, 19)} ${text}`);

/** As Markdown. The first row's keys are the headings. */
export function printTable(title, rows) {
  const headings = Object.keys(rows[0]);
  const lines = [
    headings,
    headings.map(() => "---"),
    ...rows.map((row) => headings.map((heading) => row[heading] ?? "")),
  ];
  const table = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  console.log(`\n### ${title}\n\n${table}\n\nLoad average: ${figure(loadavg()[0], 1)}`);
}

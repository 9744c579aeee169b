import { SingleBar } from "cli-progress";
import { counted } from "../../../core/printable.js";

/** A bar on standard error. It is drawn only on a terminal, and not where results would scroll through it. */
export function startProgress(printsRows: boolean): { advance(fraction: number): void; stop(): void } {
  if (!process.stderr.isTTY || (printsRows && process.stdout.isTTY)) return { advance() {}, stop() {} };
  let rows = 0;
  const bar = new SingleBar({
    format: "{bar} {percentage}%  {rows}  {duration_formatted}",
    barsize: 30,
    clearOnComplete: true,
    // Otherwise the bar turns the terminal's wrapping off, and a kill would leave it so.
    linewrap: true,
  });
  bar.start(1, 0, { rows: counted(0, "row") });
  return {
    advance: (fraction) => bar.update(fraction, { rows: counted(++rows, "row") }),
    stop: () => bar.stop(),
  };
}

import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { parseInstant } from "../core/time.js";

export const dirArgument = () => new Argument("<dir>", "the folder that holds troika.yaml");

/** A command under `parent` whose first argument is a project. */
export const projectCommand = (parent: Command, name: string, summary: string): Command =>
  parent.command(name).description(summary).addArgument(dirArgument());

export const jsonOption = () => new Option("--json", "print one JSON object");

export const logLevelOption = (fallback: string) =>
  new Option("--log-level <level>", "the least that is logged, on standard error")
    .choices(["debug", "info", "warn", "error", "silent"])
    .default(fallback);

export const repeatableOption = (flags: string, description: string) =>
  new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);

/** Node takes an empty host to mean every address. */
export const hostOption = (fallback: string) =>
  new Option("--host <address>", "the address to listen on")
    .argParser(parsedBy((text) => text.trim() || undefined, "Give an address, such as 127.0.0.1 or 0.0.0.0."))
    .default(fallback);

/** A parser for an option's value, which refuses with `advice` where `parse` gives nothing. */
export const parsedBy =
  <T>(parse: (text: string) => T | undefined, advice: string) =>
  (text: string): T => {
    const value = parse(text);
    if (value === undefined) throw new InvalidArgumentError(advice);
    return value;
  };

const within = (form: RegExp, min: number, max: number) => (text: string) =>
  form.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined;

export const wholeNumber = (min: number, max: number) =>
  parsedBy(within(/^\d+$/, min, max), `Give a whole number from ${min} to ${max}.`);

export const shareFrom = (min: number) => parsedBy(within(/^\d*\.?\d+$/, min, 1), `Give a number from ${min} to 1.`);

export const instant = parsedBy(
  parseInstant,
  "Give a day in UTC, such as 2026-01-31, or a time with an offset, such as 2026-01-31T09:30:00Z.",
);

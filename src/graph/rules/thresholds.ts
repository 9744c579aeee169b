import type { ASTNode } from "@marcbachmann/cel-js";
import { distinct } from "../../core/collections.js";
import type { Expression } from "../cel/expression.js";
import { isNode, parse } from "../cel/syntax.js";
import { rootOf } from "./checker.js";

const COMPARISONS = ["<", "<=", ">", ">=", "==", "!="];

function numberIn(node: ASTNode): number | undefined {
  if (node.op === "-_") {
    const value = numberIn(node.args);
    return value === undefined ? undefined : 0 - value;
  }
  return node.op === "value" && ["number", "bigint"].includes(typeof node.args) ? Number(node.args) : undefined;
}

/**
 * The numbers that expressions compare a variable with, in rising order, if they use it in no other way. Two values
 * on the same side of each are then alike to all of them, and one can stand for the other.
 */
export function thresholdsOf(name: string, expressions: Expression[]): number[] | undefined {
  const thresholds: number[] = [];
  const isName = (node: ASTNode) => node.op === "id" && node.args === name;
  function onlyCompares(node: unknown): boolean {
    if (Array.isArray(node)) return node.every(onlyCompares);
    if (!isNode(node)) return true;
    if (isName(node)) return false;
    if (COMPARISONS.includes(node.op)) {
      const [left, right] = node.args as [ASTNode, ASTNode];
      const threshold = isName(left) ? numberIn(right) : isName(right) ? numberIn(left) : undefined;
      if (threshold !== undefined) return thresholds.push(threshold) > 0;
    }
    return onlyCompares(node.args);
  }
  const readers = expressions.filter(({ paths }) => paths.some((path) => rootOf(path) === name));
  return readers.every(({ source }) => onlyCompares(parse(source)))
    ? distinct(thresholds).sort((a, b) => a - b)
    : undefined;
}

/** One of the values for each stretch between thresholds, and for each threshold. */
export function onePerStretch(values: number[], thresholds: number[]): number[] {
  const stretchOf = (value: number) => thresholds.reduce((sum, each) => sum + Math.sign(value - each), 0);
  return [...new Map(values.map((value) => [stretchOf(value), value])).values()];
}

/** The same for all the values from `low` to `high`, which may be infinite. */
export function acrossInterval(low: number, high: number, thresholds: number[]): number[] {
  const around = thresholds.flatMap((each, at) => [each, (each + (thresholds[at + 1] ?? each)) / 2]);
  const ends = [Math.max(low, -Number.MAX_VALUE), Math.min(high, Number.MAX_VALUE)];
  return onePerStretch([...ends, ...around.filter((value) => value >= low && value <= high)], thresholds);
}

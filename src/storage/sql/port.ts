import type { Operation } from "./sql.js";

export type Methods<Operations extends Record<string, Operation>> = {
  [Name in keyof Operations]: Parameters<Operations[Name]> extends [unknown, infer Args]
    ? (args: Args) => ReturnType<Operations[Name]>
    : () => ReturnType<Operations[Name]>;
};

/** Gives a method for each operation, so that a port whose methods are named as its operations needs no glue. */
export function methodsFor<Operations extends Record<string, Operation>>(
  operations: Operations,
  call: (name: never, args: never) => unknown,
): Methods<Operations> {
  const methods = Object.keys(operations).map((name) => [name, (args: never) => call(name as never, args)]);
  return Object.fromEntries(methods);
}

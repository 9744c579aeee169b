import { together } from "../../core/together.js";
import { operations, writes } from "./operations.js";
import type { Methods } from "./port.js";
import type { Operation, Sql } from "./sql.js";

/** Every operation, within one transaction. */
export type Rows = Methods<typeof operations>;

export type Work<T> = (rows: Rows) => Promise<T>;

/** Gives the work's value, and all its calls: some it may not have awaited. If it fails, they have all ended. */
export async function performWork<T>(work: Work<T>, send: (name: string, args: unknown) => Promise<unknown>) {
  const calls: Promise<unknown>[] = [];
  let isOver = false;
  const method = (name: string) => (args: unknown) => {
    const result = isOver ? Promise.reject(new Error("the transaction has ended")) : send(name, args);
    result.catch(() => {});
    calls.push(result);
    return result;
  };
  try {
    return { value: await work(new Proxy({} as Rows, { get: (_, name: string) => method(name) })), calls };
  } catch (error) {
    await Promise.allSettled(calls);
    throw error;
  } finally {
    isOver = true;
  }
}

/** Runs the work's calls on this thread. Each waits for the writes before it, so reads go side by side. */
export async function workOn<T>(sql: Sql, work: Work<T>): Promise<T> {
  let written: Promise<unknown> = Promise.resolve();
  const { value, calls } = await performWork(work, (name, args) => {
    const operation = (operations as Record<string, Operation>)[name] as Operation;
    const result = written.then(() => operation(sql, args as never));
    if (name in writes) written = result;
    return result;
  });
  await together(calls);
  return value;
}

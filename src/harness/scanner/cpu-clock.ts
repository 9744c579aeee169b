import { readFileSync, readlinkSync } from "node:fs";

interface CpuTime {
  ms: number;
  /** False when it is the whole process's, and so only an upper bound on the thread's. */
  isExact: boolean;
}

export type CpuClock = (threadId: number) => CpuTime;

/** The calling thread's id on Linux, and 0 elsewhere. */
export function ownThreadId(): number {
  try {
    return Number(readlinkSync("/proc/thread-self").split("/").at(-1));
  } catch {
    return 0;
  }
}

/** How long a thread has been on a processor. A thread that waits for one is not slow, but starved. */
export const cpuTimeOf: CpuClock = (threadId) => {
  const ns = threadId === 0 ? 0 : runTimeNs(threadId);
  if (ns > 0) return { ms: ns / 1e6, isExact: true };
  const { user, system } = process.cpuUsage();
  return { ms: (user + system) / 1000, isExact: false };
};

/** Some kernels lack the file, or fill it with zeros. */
function runTimeNs(threadId: number): number {
  try {
    return Number.parseInt(readFileSync(`/proc/self/task/${threadId}/schedstat`, "latin1"), 10);
  } catch {
    return 0;
  }
}

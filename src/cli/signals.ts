import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
/** Windows has no number for it. */
const SIGPIPE = 13;
/** One Ctrl-C comes twice under npm: from the terminal, and passed on by npm. */
const ECHO_MS = 200;
const PARENT_CHECK_MS = 250;
/** A script whose last command is this one, in the foreground. npx puts the name in quotes. */
const RUNS_TROIKA = /(^|&&|;)\s*(\w+=\S*\s+)*'?troika'?(\s([^&;]|>&)*)?$/;

let isStopping = false;

/** The shell's exit code for a process that a signal ended. */
export const exitCodeOf = (signal: NodeJS.Signals): number => 128 + (constants.signals[signal] ?? SIGPIPE);

/** Aborts, with the signal's name as its reason, when the process is asked to stop. A second signal ends it at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  let firstAt = 0;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      if (!stop.signal.aborted) firstAt = performance.now();
      else if (performance.now() - firstAt > ECHO_MS) process.exit(exitCodeOf(signal));
      isStopping = true;
      stop.abort(signal);
    });
  }
  return stop.signal;
}

/** Any parent but npm's shell may well leave on purpose, as under nohup. */
export function stopWithNpm(): void {
  if (RUNS_TROIKA.test(process.env.npm_lifecycle_script ?? "")) stopWithParent();
}

/**
 * npm runs a command in a shell, and passes signals to that shell alone. Where it is dash, it dies of SIGTERM and tells
 * its child nothing, so its death is taken for the signal.
 */
export function stopWithParent(): void {
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    // A signal to the whole group has reached this process too, and a second would cut its runs short.
    if (!isStopping) process.kill(process.pid, "SIGTERM");
  }, PARENT_CHECK_MS).unref();
}

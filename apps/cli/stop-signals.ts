// How a command that serves is stopped: a first signal drains it, and a second ends it.

import { printError } from "./output.ts";

/** One Ctrl-C can come twice under npx: from the terminal, and passed on. */
const SAME_SIGNAL_MS = 1000;

export function onStopSignals({ drain, end }: { drain(): void; end(): void }): void {
  let firstAt: number | undefined;
  const stop = (): void => {
    if (firstAt === undefined) {
      firstAt = performance.now();
      printError("finishing the calls in flight; a second signal ends it at once");
      drain();
    } else if (performance.now() - firstAt > SAME_SIGNAL_MS) end();
  };
  process.on("SIGTERM", stop).on("SIGINT", stop).on("SIGHUP", stop);
}

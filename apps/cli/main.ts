// The `capgate` executable.

import { blockOnFailure } from "./commands/hook-block.ts";

const args = process.argv.slice(2);

// The hook starts before each of an agent's calls, so it does not wait for the other commands to load.
if (args[0] === "hook") {
  blockOnFailure();
  const { runHookAlone } = await import("./commands/hook.ts");
  await runHookAlone(args);
} else await import("./program.ts");

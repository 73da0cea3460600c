// `--record`: each call as a line that `capgate learn` and `capgate test --calls` read.

import { asCall } from "../../../host/gate/mcp/as-call.ts";
import type { McpServer } from "../../../host/gate/mcp/server.ts";
import type { Judge } from "./judge.ts";
import type { WriteLine } from "./line-file.ts";
import { recordLine } from "./record-line.ts";

/** @param named The name to record, for a server that the user has given none. */
export function recording(
  judge: Judge,
  server: McpServer,
  write: WriteLine,
  named: () => string | undefined,
): Judge {
  return async (message, attempt) => {
    const judged = await judge(message, attempt);
    // A call that waits comes again with its answer, and a further round is the same call.
    if (message.method !== "tools/call" || attempt.question || attempt.isCounted) return judged;
    const asks = attempt.answer !== undefined || attempt.obstacle !== undefined;
    // What a link or a count stopped must not be learnt, and no policy's test could show it denied.
    if (!judged.mayRun && attempt.isCovered && !asks) return judged;
    const isDenied = !judged.mayRun && !attempt.isCovered;
    const expect = isDenied ? "deny" : asks ? "ask" : undefined;
    const call = asCall(message, server, "POST");
    write(recordLine({ ...call, server_id: named() ?? call.server_id }, expect));
    return judged;
  };
}

// Sends a call once, and counts on the action what is known of that.

import type { Token } from "#core";
import { checkStanding } from "../admission/standing.ts";
import type { Attempt, Reply } from "./actuator.ts";
import { callHttp } from "./http.ts";
import { callMcp } from "./mcp/call.ts";
import { Timeout } from "./timeout.ts";

/**
 * Gives nothing when no answer came. The platform's error is dropped: it may quote a secret URL.
 *
 * @throws {Denied} when the last check stops the call.
 */
export async function dispatch(
  parts: Omit<Attempt, "timeout" | "begin">,
  token: Token,
): Promise<Reply | undefined> {
  const { tenant, action, actuator } = parts;
  const { unanswered = 0, false_starts = 0 } = action;
  let isSent = false;
  const begin = (): void => {
    tenant.database.transaction(() => {
      checkStanding(tenant, action, token);
      action.hold = tenant.ledger.capture(action.hold);
      action.actuator_type = actuator.type;
      action.attempts++;
      // Until the answer is on disk, so that a crash counts too.
      action.unanswered = unanswered + 1;
      tenant.actions.save(action, tenant.now());
    });
    isSent = true;
  };

  const callTool = actuator.type === "mcp" ? callMcp : callHttp;
  try {
    const reply = await Timeout.over(actuator.timeout_seconds, (timeout) =>
      callTool({ ...parts, timeout, begin }),
    );
    if (!isSent) action.false_starts = false_starts + 1;
    if (!reply.isInconclusive) action.unanswered = unanswered;
    return reply;
  } catch (error) {
    if (!isSent) throw error;
    return undefined;
  }
}

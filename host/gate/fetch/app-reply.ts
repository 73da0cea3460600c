// What an MCP server in the application itself says goes through the same filters as an upstream's.

import type { Middleware } from "../middleware/settings.ts";
import { upstreamFailed } from "../request-error.ts";
import { type Forward, forwardingFailed } from "../router.ts";
import { filterResponse } from "./mcp-reply.ts";
import { toResponse } from "./serve.ts";
import { untilRefused } from "./until-refused.ts";

/** For an MCP message, `response` must have headers that can be changed. */
export async function checkedReply<Context>(
  gate: Middleware<Context>,
  forward: Forward,
  response: Response,
): Promise<Response> {
  const { relay } = forward;
  try {
    if (relay && response.headers.has("content-encoding")) {
      response.body?.cancel().catch(() => undefined);
      throw upstreamFailed("the handler's reply is compressed; put the compression before capgate");
    }
    return untilRefused(
      gate,
      forward,
      relay ? await filterResponse(response, relay.filter) : response,
    );
  } catch (error) {
    return toResponse(forwardingFailed(gate.log, forward, error));
  }
}

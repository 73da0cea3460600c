// What `serve` itself says in JSON-RPC, and reads of what others say.

import { isPlainObject } from "#core";
import type { Members } from "../../../../host/gate/mcp/message.ts";
import { objectAt, rewritten } from "../../merged/messages.ts";
import type { Frame } from "../../peer.ts";
import { asKey } from "../../transport/in-flight.ts";
import { errorFrame, frameFrom, looseJson } from "../../transport/index.ts";

/** The id of the request that a notification cancels. */
export function cancelledBy(frame: Frame): unknown {
  return asKey(paramsOf(frame).requestId);
}

export function paramsOf(frame: Frame): Members {
  return objectAt(looseJson(frame), "params");
}

export function notification(method: string, params?: Members): Frame {
  return rewritten({ method, ...(params && { params }) });
}

export function resultFrame(id: unknown, result: Members): Frame {
  return frameFrom({ id, result });
}

/** For a server's request that reaches no client. A ping asks only whether we are here. */
export function answerForNobody({ id, method }: Frame, why: string): Frame {
  return method === "ping" ? resultFrame(id, {}) : errorFrame(id, why);
}

/** It does not parse a result that plainly is one. */
export function errorIn(response: Frame): Members | undefined {
  const error = response.text?.includes('"error"') ? looseJson(response).error : undefined;
  return isPlainObject(error) ? error : undefined;
}

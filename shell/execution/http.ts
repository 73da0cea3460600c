import { stringifyJson } from "#core";
import {
  type Attempt,
  type Reply,
  readAnswer,
  readCost,
  readText,
  resultIfItFits,
  statusFailure,
  TOO_LARGE,
} from "./actuator.ts";
import { dispatchHeaders } from "./headers.ts";

/** Posts the arguments, and takes the answer's body as the result. */
export function callHttp(attempt: Attempt): Promise<Reply> {
  const { deps, call, actuator, timeout } = attempt;
  return deps.connections.send(actuator, {
    timeout,
    write() {
      const headers = dispatchHeaders(attempt, attempt.begin());
      return {
        headers: { ...headers, "x-capgate-operation": call.tool_name },
        body: stringifyJson(call.arguments),
        operation: call.tool_name,
      };
    },
    read: readReply,
  });
}

async function readReply(response: Response): Promise<Reply> {
  const parts: string[] = [];
  const isWhole = await readText(response, (text) => parts.push(text));
  return {
    ...statusFailure(response),
    ...(isWhole ? resultIfItFits(readAnswer(parts.join(""))) : { omitted: TOO_LARGE }),
    cost: readCost(response.headers.get("x-capgate-cost")),
  };
}

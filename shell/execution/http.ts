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

/** Posts the parameters, and takes the answer's body as the result. */
export function callHttp(attempt: Attempt): Promise<Reply> {
  const { tenant, call, actuator, timeout } = attempt;
  return tenant.connections.send(actuator, {
    timeout,
    write() {
      attempt.begin();
      return {
        headers: { ...dispatchHeaders(attempt), "x-capgate-operation": call.operation },
        body: stringifyJson(call.parameters),
        operation: call.operation,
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

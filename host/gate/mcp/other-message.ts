// Every message but `tools/call`.

import { quoteName } from "#core";
import type { PendingVerdict, WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Answer } from "../answers.ts";
import { consult, type Outcome, type Stopped } from "../authority.ts";
import { type LogEntry, logEntry } from "../decision-log.ts";
import type { Content } from "../http/content.ts";
import { askPossession } from "../mediator.ts";
import { RequestError } from "../request-error.ts";
import { accessesOf } from "./access.ts";
import { rpcErrorAnswer } from "./answers.ts";
import { isModern } from "./headers.ts";
import type { Message } from "./message.ts";
import type { McpExchange } from "./pipeline-input.ts";
import { prepareRelay, type Relay } from "./relay.ts";
import { ON_ONE_TASK } from "./tasks.ts";

/** Logs one line. @throws {RequestError} */
export async function decideOtherMessage<Context>(
  exchange: McpExchange<Context>,
  message: Message,
  content: Content | undefined,
): Promise<Answer | Stopped | Relay> {
  const { gate, server, caller, header } = exchange;
  const log = (outcome: LogEntry["outcome"], verdict: Parameters<typeof logEntry>[1]): void =>
    gate.log(
      logEntry(outcome, verdict, { server_id: server.server_id, mcp_method: message.method }),
    );
  const deny = (verdict: WireVerdict): Answer | Stopped => {
    log("denied", verdict);
    return deniedAnswer(message, verdict);
  };
  const { verified } = caller;
  if (verified === undefined) return deny(caller.checkAccess([]));

  const isMediated = gate.mediator !== undefined;
  const accesses = accessesOf(message, {
    listed: server.methods,
    scope: verified.token.scope,
    isMediated,
  });
  if (accesses === undefined) {
    // To an older client, 404 would say that its session has ended.
    const status = isModern(header) ? 404 : 200;
    const why = `the gate does not pass ${quoteName(`${message.method}`)} for this token`;
    throw new RequestError(status, "method_not_allowed", why);
  }
  const verdict = caller.checkAccess(accesses);
  if (verdict.verdict === "deny") return deny(verdict);

  const relay = await prepareRelay(exchange, verified, message, content);
  const reachesData = accesses.length > 0 || ON_ONE_TASK.test(`${message.method}`);
  const outcome = await askAuthority(exchange, message, verdict, reachesData);
  log(outcome, outcome === "relayed" ? { ...verdict, code: undefined } : verdict);
  return outcome === "relayed" || outcome === "authorized"
    ? { ...relay, mayRun: true }
    : { outcome, verdict };
}

function deniedAnswer({ id, method }: Message, verdict: WireVerdict): Answer | Stopped {
  if (verdict.code !== "out_of_scope") return { outcome: "denied", verdict };
  const code = method?.startsWith("resources/") ? "resource_not_found" : "invalid_params";
  return rpcErrorAnswer(id, new RequestError(200, code, verdict.reason));
}

/** `relayed` if there is nothing to ask: the message reaches no data, and any holder may send it. */
async function askAuthority<Context>(
  { gate, server, caller, header, context, httpMethod }: McpExchange<Context>,
  { method = httpMethod, params }: Message,
  verdict: PendingVerdict,
  reachesData: boolean,
): Promise<Outcome | "relayed"> {
  const needsPossession = verdict.unenforced.includes("possession_required");
  if (gate.mediator)
    return needsPossession ? askPossession(gate.mediator, header, verdict) : "relayed";
  if (!needsPossession && !reachesData) return "relayed";
  const { _meta, ...args } = params;
  const call = { server_id: server.server_id, tool_name: `mcp:${method}`, arguments: args };
  return (await consult(gate, { ...call, ...caller.claims }, verdict, context)).outcome;
}

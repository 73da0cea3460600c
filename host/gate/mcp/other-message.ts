// Every message but `tools/call`.

import { quoteName, type VerifiedCapability } from "#core";
import type { PendingVerdict } from "../../kernel/wire-verdict.ts";
import { answerFor } from "../answers.ts";
import { consult, type Outcome } from "../authority.ts";
import { logEntry } from "../decision-log.ts";
import { respond } from "../fetch/respond.ts";
import type { Content } from "../http/content.ts";
import { askPossession } from "../mediator.ts";
import { RequestError } from "../request-error.ts";
import { accessesOf } from "./access.ts";
import { errorResponse, isModern, type Message } from "./message.ts";
import { type Exchange, relay, unseal } from "./relay.ts";
import { ON_ONE_TASK } from "./tasks.ts";

/** For a caller whose token has verified. @throws {RequestError} */
export async function serveOther(
  exchange: Exchange,
  message: Message,
  content: Content | undefined,
): Promise<Response> {
  const { gate, mcp, incoming, caller } = exchange;
  const verified = caller.verified as VerifiedCapability;
  const isMediated = gate.mediator !== undefined;
  const accesses = accessesOf(message, { listed: mcp.methods, scope: verified.scope, isMediated });
  if (accesses === undefined) {
    // To an older client, 404 would say that its session has ended.
    const status = isModern(incoming.header) ? 404 : 200;
    const why = `the gate does not pass ${quoteName(`${message.method}`)} for this token`;
    throw new RequestError(status, "method_not_allowed", why);
  }

  const about = { server_id: mcp.server_id, mcp_method: message.method };
  const verdict = caller.checkAccess(accesses);
  if (verdict.verdict === "deny") {
    gate.log(logEntry("denied", verdict, about));
    if (verdict.code !== "out_of_scope") return respond(answerFor("denied", verdict));
    const code = message.method?.startsWith("resources/") ? "resource_not_found" : "invalid_params";
    return errorResponse(message.id, new RequestError(200, code, verdict.reason));
  }

  const relayed = await unseal(exchange, verified, message, content);
  const reachesData = accesses.length > 0 || ON_ONE_TASK.test(`${message.method}`);
  const outcome = await askAuthority(exchange, message, verdict, reachesData);
  gate.log(
    logEntry(outcome ?? "relayed", outcome ? verdict : { ...verdict, code: undefined }, about),
  );
  return outcome === undefined || outcome === "authorized"
    ? relay(exchange, relayed)
    : respond(answerFor(outcome, verdict));
}

/** `undefined` if there is nothing to ask: the message reaches no resource or task, and any holder may send it. */
function askAuthority(
  { gate, mcp, incoming, caller }: Exchange,
  { method = incoming.method, params }: Message,
  verdict: PendingVerdict,
  reachesData: boolean,
): Promise<Outcome> | undefined {
  const needsPossession = verdict.unenforced.includes("possession_required");
  if (gate.mediator)
    return needsPossession
      ? askPossession(gate.mediator, incoming.header, verdict.subject_hex)
      : undefined;
  if (!needsPossession && !reachesData) return undefined;
  const { _meta, ...args } = params;
  const call = { server_id: mcp.server_id, tool_name: `mcp:${method}`, arguments: args };
  return consult(gate, { ...call, ...caller.claims }, verdict, { request: incoming.request });
}

// Plain HTTP: `/v1/evaluate`, `/chio/tools/…` and the routes.

import type { Call } from "../../kernel/call.ts";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import { answerFor, asDownload, type Stopped } from "../answers.ts";
import { identify } from "../caller.ts";
import { logEntry } from "../decision-log.ts";
import type { Incoming } from "../fetch/incoming.ts";
import { askForToken, respond } from "../fetch/respond.ts";
import { forward, withoutValues } from "../fetch/upstream.ts";
import { actionResponse } from "../mediated.ts";
import type { GateSettings } from "../options.ts";
import { dispatch } from "../pipeline.ts";
import { argumentsOf } from "./arguments.ts";
import { readContent } from "./content.ts";
import { parseEnvelope, readEnvelope } from "./envelope.ts";
import { DIAGNOSTIC_HEADER } from "./headers.ts";
import { parseQuery, writeQuery } from "./query.ts";
import { findTarget } from "./routes.ts";
import { refuseSmuggledMcp } from "./smuggled-mcp.ts";
import { refuseFixedNames } from "./upstream-url.ts";

export async function serveEvaluate(
  { kernel, log }: GateSettings,
  { header, body }: Incoming,
): Promise<Response> {
  const { limits } = kernel;
  // The token may be in the body, so nothing is known of the sender.
  const envelope = await body.read(limits.argumentBytes, undefined, (bytes, memory) =>
    parseEnvelope(bytes, limits, memory),
  );
  const { token, call } = readEnvelope(envelope, header);
  const diagnostic = header(DIAGNOSTIC_HEADER) ? await kernel.explain(token, call) : undefined;
  const verdict = diagnostic?.verdict ?? (await kernel.check(token, call));
  log(logEntry("evaluated", verdict, call));
  return diagnostic ? respond(asDownload(200, diagnostic)) : Response.json(verdict);
}

export async function serveApi(gate: GateSettings, incoming: Incoming): Promise<Response> {
  const { limits } = gate.kernel;
  const { request, header, body } = incoming;
  const target = findTarget(gate.routes, incoming.method, incoming.path, gate.mcp?.path);
  const caller = await identify(gate, header);
  if (!caller) return askForToken(gate.log);

  const { server_id, tool_name, route } = target;
  const callWith = (args: unknown): Call => ({
    server_id,
    tool_name,
    arguments: args,
    ...caller.claims,
  });
  const stop = (call: Call, outcome: Stopped, verdict: WireVerdict): Response => {
    const answer = answerFor(outcome, verdict);
    if (!header(DIAGNOSTIC_HEADER)) return respond(answer);
    return respond(asDownload(answer.status, caller.explain(call)));
  };
  if (!caller.verified) {
    const [call, verdict] = [callWith({}), caller.checkAccess()];
    gate.log(logEntry("denied", verdict, call));
    return stop(call, "denied", verdict);
  }

  const query = parseQuery(incoming.query);
  refuseFixedNames(gate.upstream?.url, query);
  const content = await body.read(
    limits.argumentBytes,
    caller.verified.subject_hex,
    (bytes, memory) => readContent(bytes, header, limits, route?.opaque, memory),
  );
  // `/chio/tools/` is served whatever the upstream is; a route may be meant for a JSON-RPC API.
  const mayReachMcp = gate.mcp !== undefined || route === undefined;
  if (mayReachMcp) refuseSmuggledMcp(content);
  const call = callWith(argumentsOf(target, query, content, gate.opaqueArguments));
  return dispatch(gate, {
    request,
    caller,
    call,
    run: (verdict) =>
      forward(gate.upstream, incoming, {
        path: target.path,
        query: writeQuery(query),
        content: withoutValues(content),
        verdict,
        withholdsMcp: mayReachMcp,
      }),
    report: actionResponse,
    stop: (outcome, verdict) => stop(call, outcome, verdict),
  });
}

// Plain HTTP: `/v1/evaluate`, `/chio/tools/…` and the routes.

import { answerFor, asDownload } from "../common/http/answers.ts";
import { argumentsOf } from "../common/http/arguments.ts";
import { readContent } from "../common/http/content.ts";
import { logEntry } from "../common/http/decision-log.ts";
import { parseEnvelope, readEnvelope } from "../common/http/envelope.ts";
import { callerInHeaders, DIAGNOSTIC_HEADER, tokenInHeaders } from "../common/http/headers.ts";
import { parseQuery, writeQuery } from "../common/http/query.ts";
import { readBody } from "../common/http/read-body.ts";
import { findTarget } from "../common/http/routes.ts";
import { refuseStrayMessage } from "../common/http/stray.ts";
import { dispatch } from "./dispatch.ts";
import type { Incoming } from "./incoming.ts";
import { actionResponse } from "./mediated.ts";
import type { GateSettings } from "./options.ts";
import { askForToken, respond } from "./respond.ts";
import { forward } from "./upstream.ts";

export async function serveEvaluate(
  { kernel, log }: GateSettings,
  { request, header }: Incoming,
): Promise<Response> {
  const body = await readBody(request, kernel.limits.argumentBytes);
  const { token, call } = readEnvelope(parseEnvelope(body, kernel.limits), header);
  const diagnostic = header(DIAGNOSTIC_HEADER) ? await kernel.explain(token, call) : undefined;
  const verdict = diagnostic?.verdict ?? (await kernel.check(token, call));
  log(logEntry("evaluated", verdict, call));
  return diagnostic ? respond(asDownload(200, diagnostic)) : Response.json(verdict);
}

export async function serveApi(gate: GateSettings, incoming: Incoming): Promise<Response> {
  const { kernel } = gate;
  const { request, header } = incoming;
  const target = findTarget(gate.routes, incoming.method, incoming.path, gate.mcp?.path);
  const token = tokenInHeaders(header);
  if (!token) return askForToken(gate.log);

  const query = parseQuery(incoming.query);
  const body = await readBody(request, kernel.limits.argumentBytes);
  const content = readContent(body, header, kernel.limits, target.route?.opaque);
  // `/chio/tools/` is served whatever the upstream is; a route may be meant for a JSON-RPC API.
  const mayReachMcp = gate.mcp !== undefined || target.route === undefined;
  if (mayReachMcp) refuseStrayMessage(content);
  const call = {
    server_id: target.server_id,
    tool_name: target.tool_name,
    arguments: argumentsOf(target, query, content, gate.opaqueArguments),
    ...callerInHeaders(header),
  };
  return await dispatch(gate, {
    request,
    token,
    call,
    run(verdict) {
      const path = query.length > 0 ? `${target.path}?${writeQuery(query)}` : target.path;
      return forward(gate.upstream, incoming, {
        path,
        content,
        verdict,
        withholdsMcp: mayReachMcp,
      });
    },
    report: actionResponse,
    async stop(outcome, verdict) {
      const answer = answerFor(outcome, verdict);
      if (!header(DIAGNOSTIC_HEADER)) return respond(answer);
      return respond(asDownload(answer.status, await kernel.explain(token, call)));
    },
  });
}

// From an event to a token and a call.

import { isPlainObject } from "#core";
import { argumentsOf } from "../../host/gate/http/arguments.ts";
import { readContent } from "../../host/gate/http/content.ts";
import { readEnvelope } from "../../host/gate/http/envelope.ts";
import { callerInHeaders, tokenInHeaders } from "../../host/gate/http/headers.ts";
import { findTarget } from "../../host/gate/http/routes.ts";
import { refuseSmuggledMcp } from "../../host/gate/http/smuggled-mcp.ts";
import { bodyTooLarge, RequestError, refuseBodyOn } from "../../host/gate/request-error.ts";
import type { Call } from "../../host/kernel/call.ts";
import type { TokenInput } from "../../host/kernel/token-text.ts";
import type { WireVerdict } from "../../host/kernel/wire-verdict.ts";
import { rewriteEvent } from "./checked-event.ts";
import {
  bodyOf,
  type HttpEvent,
  headersOf,
  isAuthorizerEvent,
  methodOf,
  pathOf,
  queryOf,
} from "./http-event.ts";
import type { WrapperSettings } from "./options.ts";

export interface Presented {
  readonly token: TokenInput;
  readonly call: Call;
  /** What the handler gets in place of the event that came. */
  eventFor(verdict: WireVerdict): unknown;
}

/** `undefined` if it has no token. @throws {RequestError} */
export function readHttpEvent(settings: WrapperSettings, event: HttpEvent): Presented | undefined {
  const { routes, limits, opaqueArguments } = settings;
  const headers = headersOf(event);
  const header = (name: string) => headers.get(name);
  const target = findTarget(routes, methodOf(event), pathOf(event));
  refuseOtherTools(settings, target);
  const token = tokenInHeaders(header);
  if (!token) return undefined;

  const query = queryOf(event);
  const body = bodyOf(event);
  if (body.length > limits.argumentBytes) throw bodyTooLarge(limits.argumentBytes);
  refuseBodyOn(methodOf(event), body);
  const content = readContent(body, header, limits, target.route?.opaque);
  if (target.route === undefined) refuseSmuggledMcp(content);
  const { server_id, tool_name } = target;
  return {
    token,
    call: {
      server_id,
      tool_name,
      arguments: argumentsOf(target, query, content, opaqueArguments),
      ...callerInHeaders(header),
    },
    eventFor: (verdict) => rewriteEvent(event, { target, query, content }, verdict),
  };
}

/** The event is a call with its `capability`, or the body of `/v1/evaluate`. @throws {RequestError} */
export function readDirectEvent(settings: WrapperSettings, event: unknown): Presented | undefined {
  if (!isPlainObject(event)) return undefined;
  if (isAuthorizerEvent(event))
    throw new RequestError(
      400,
      "invalid_request",
      "an authorizer sees no body, so it cannot check a call; wrap the handler",
    );
  if (!event.capability) return undefined;
  const { token, call: given } = readEnvelope({ request: event, ...event }, () => undefined);
  const checked = {
    server_id: given.server_id ?? event.tool_server ?? settings.server_id,
    tool_name: given.tool_name ?? settings.tool_name,
    arguments: given.arguments,
    request_id: given.request_id,
    agent_id: given.agent_id,
  } as Call;
  refuseOtherTools(settings, checked);
  return {
    token,
    call: { ...checked, parent: given.parent, root: given.root },
    eventFor: () => checked,
  };
}

/** A handler that is one tool may never look at the name, and would run on a token for any other. */
function refuseOtherTools(
  settings: WrapperSettings,
  { server_id, tool_name }: Pick<Call, "server_id" | "tool_name">,
): void {
  const tools = settings.tool_name === undefined ? settings.routes : [settings, ...settings.routes];
  if (
    tools.length > 0 &&
    !tools.some((tool) => tool.server_id === server_id && tool.tool_name === tool_name)
  )
    throw new RequestError(404, "not_found", "this function does not serve that tool");
}

import { deepFreeze, type Token, type ToolCall } from "#core";
import { opaqueNames } from "../../host/gate/duplicate-names.ts";
import type { ShellCall } from "../../host/shell-client/action.ts";
import type { Actuator, Operation } from "../config/catalog.ts";
import { endpointFault } from "../config/endpoint.ts";
import { type Classification, classify } from "../guards/classify.ts";
import type { ShellGuardContext } from "../guards/guard.ts";
import type { FrozenCall, StoredAction } from "../store/actions.ts";
import type { AgentRegistration } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { Denied } from "./denied.ts";

export interface Target {
  readonly actuator: Actuator;
  readonly operation: Operation;
}

export function toolCallOf({ actuator, operation, parameters }: ShellCall): ToolCall {
  return { server_id: actuator, tool_name: operation, arguments: parameters };
}

export function targetOf(tenant: Tenant, call: ShellCall): Target {
  const fail = (detail: string) => new Denied("catalog", `tool not registered: ${detail}`);
  const actuator = tenant.settings.configuration.catalog.actuators.get(call.actuator);
  if (actuator === undefined) throw fail(`the catalog has no actuator ${call.actuator}`);
  const operation = actuator.operations.get(call.operation);
  if (operation === undefined) throw fail(`${call.actuator} has no operation ${call.operation}`);
  const fault = endpointFault(actuator, tenant.variables);
  if (fault !== undefined) throw fail(fault);
  return { actuator, operation };
}

export function listedOperation({ settings }: Tenant, call: ShellCall): Operation | undefined {
  return settings.configuration.catalog.actuators
    .get(call.actuator)
    ?.operations.get(call.operation);
}

export function classificationOf(tenant: Tenant, call: ShellCall): Classification {
  const { actuator, operation, parameters } = call;
  const { kernel } = tenant.settings.configuration.policy;
  const opaque = opaqueNames(kernel.opaqueArguments, toolCallOf(call));
  return classify(operation, parameters, listedOperation(tenant, call)?.kind, { actuator, opaque });
}

/** A call that the token covers and the catalog lists. */
export interface Covered {
  readonly action: StoredAction;
  readonly call: FrozenCall;
  readonly agent: AgentRegistration;
  readonly token: Token;
  readonly target: Target;
}

export function guardContext(
  tenant: Tenant,
  { action, call, agent, token, target }: Covered,
  grantIndex: number,
): ShellGuardContext {
  const agent_id = token.subject;
  const context = {
    tenant: tenant.name,
    action_id: action.id,
    principal: action.authenticated_principal,
    request: { ...toolCallOf(call), request_id: action.request_id, agent_id },
    governed_intent: call.governed_intent,
    scope: token.scope,
    agent_id,
    server_id: call.actuator,
    session_filesystem_roots: agent.filesystem_roots,
    matched_grant_index: grantIndex,
    operation: target.operation,
    classification: classificationOf(tenant, call),
  };
  // Users' code must not be able to change what was checked, or widen a cached token.
  const { guards, admissionHook } = tenant.options;
  return guards.length > 0 || admissionHook ? deepFreeze(context) : context;
}

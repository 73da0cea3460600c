// What guards and the admission hook are shown.

import { deepFreeze, type ExaminedToken } from "#core";
import type { ActionCall } from "../action/call.ts";
import type { AnyAction } from "../action/states.ts";
import type { ShellGuardContext } from "../guards/guard.ts";
import type { AgentRegistration } from "../store/keys.ts";
import type { Settings } from "../store/settings.ts";
import { classificationOf, type Target } from "./target.ts";

export interface GuardContextDeps {
  readonly tenantName: string;
  readonly hasUsersCode: boolean;
  readonly settings: Settings;
}

export interface GuardedCall {
  readonly action: AnyAction;
  readonly call: ActionCall;
  readonly agent: AgentRegistration;
  readonly presented: ExaminedToken;
  readonly target: Target;
}

export function guardContext(
  { tenantName, hasUsersCode, settings }: GuardContextDeps,
  { action, call, agent, presented, target }: GuardedCall,
  grantIndex: number,
): ShellGuardContext {
  const { server_id, tool_name } = call;
  const { request_id } = action;
  const agent_id = presented.token.subject;
  const context = {
    tenant: tenantName,
    action_id: action.id,
    principal: action.authenticated_principal,
    request: { server_id, tool_name, arguments: call.arguments, request_id, agent_id },
    governed_intent: call.governed_intent,
    // As in the core, it is the root's: a holder writes a child's scope, and can put anything there.
    scope: presented.root.token.scope,
    agent_id,
    server_id,
    session_filesystem_roots: agent.filesystem_roots,
    matched_grant_index: grantIndex,
    operation: target.operation,
    classification: classificationOf(settings.configuration, call),
  };
  // Users' code must not be able to change what was checked, or widen a cached token.
  return hasUsersCode ? deepFreeze(context) : context;
}

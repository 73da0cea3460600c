// What the catalog says of a call.

import type { ToolCall } from "#core";
import { opaqueNames } from "../../host/gate/duplicate-names.ts";
import type { Actuator, Catalog } from "../config/catalog.ts";
import { endpointFault } from "../config/endpoint.ts";
import type { Operation } from "../config/operation.ts";
import { type Classification, classify } from "../guards/classify.ts";
import type { ShellVariables } from "../runtime.ts";
import type { Configuration } from "../store/settings.ts";
import { CheckFailed } from "./checks.ts";

/** The catalog's entries for a call's server and tool. */
export interface Target {
  readonly actuator: Actuator;
  readonly operation: Operation;
}

export function targetOf(catalog: Catalog, variables: ShellVariables, call: ToolCall): Target {
  const { server_id, tool_name } = call;
  const fail = (detail: string) => new CheckFailed("catalog", `tool not registered: ${detail}`);
  const actuator = catalog.actuators.get(server_id);
  if (actuator === undefined) throw fail(`the catalog has no actuator ${server_id}`);
  const operation = actuator.operations.get(tool_name);
  if (operation === undefined) throw fail(`${server_id} has no operation ${tool_name}`);
  const fault = endpointFault(actuator, variables);
  if (fault !== undefined) throw fail(fault);
  return { actuator, operation };
}

export function listedOperation(
  catalog: Catalog,
  call: Pick<ToolCall, "server_id" | "tool_name">,
): Operation | undefined {
  return catalog.actuators.get(call.server_id)?.operations.get(call.tool_name);
}

export function classificationOf(
  { policy, catalog }: Configuration,
  call: ToolCall,
): Classification {
  const opaque = opaqueNames(policy.kernel.opaqueArguments, call);
  const kind = listedOperation(catalog, call)?.kind;
  return classify(call.tool_name, call.arguments, kind, { actuator: call.server_id, opaque });
}

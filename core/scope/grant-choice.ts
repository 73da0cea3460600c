// Which of a scope's grants apply to a tool, and which is the best. The two schemas differ in both.

import { looseName } from "../rules/text/fold.ts";
import type { Work } from "../rules/work.ts";
import { CAPGATE_SCHEMA, type ToolGrant, toolsOf } from "../token/format.ts";
import { append } from "./append.ts";

export interface GrantChoice {
  /** Their indexes, whatever their operations. */
  applying(server: string, tool: string, work?: Work): readonly number[];
  /** Negative if `left` is the better. Of two that tie, the first is. */
  compare(left: ToolGrant, right: ToolGrant, server: string, tool: string): number;
}

export function grantChoice(grants: readonly ToolGrant[], schema: string): GrantChoice {
  return schema === CAPGATE_SCHEMA ? new CapgateChoice(grants) : new ChioChoice(grants);
}

/** Only a lone `*` is a wildcard. In our schema, a `*` grant that names a tool may yet not apply. */
export function namesTool(
  { server_id, tool_name }: ToolGrant,
  server: string,
  tool: string,
): boolean {
  return (
    (typeof tool_name === "string"
      ? tool_name === tool || tool_name === "*"
      : tool_name.includes(tool)) &&
    (server_id === server || server_id === "*")
  );
}

/** A list of tools is cut by asking about each, so many grants are indexed and not searched. */
const MOST_SEARCHED = 16;

/** Every grant that names the tool, or has a star for it. */
class ChioChoice implements GrantChoice {
  readonly #grants: readonly ToolGrant[];
  #servers: ReadonlyMap<string, ServerGrants> | undefined;

  constructor(grants: readonly ToolGrant[]) {
    this.#grants = grants;
  }

  applying(server: string, tool: string): number[] {
    if (this.#grants.length > MOST_SEARCHED) return this.#lookUp(server, tool);
    let indexes: number[] = [];
    for (let index = 0; index < this.#grants.length; index++)
      if (namesTool(this.#grants[index] as ToolGrant, server, tool))
        indexes = append(indexes, index);
    return indexes;
  }

  #lookUp(server: string, tool: string): number[] {
    this.#servers ??= byServer(this.#grants);
    const found: number[] = [];
    for (const name of server === "*" ? [server] : [server, "*"]) {
      const byTool = this.#servers.get(name)?.byTool;
      for (const each of tool === "*" ? [tool] : [tool, "*"])
        for (const index of byTool?.get(each) ?? []) found.push(index);
    }
    return found.length > 1 ? found.sort((left, right) => left - right) : found;
  }

  /** The server by name, then the tool by name, then more constraints. */
  compare(left: ToolGrant, right: ToolGrant, server: string, tool: string): number {
    return (
      Number(right.server_id === server) - Number(left.server_id === server) ||
      Number(right.tool_name === tool) - Number(left.tool_name === tool) ||
      (right.constraints?.length ?? 0) - (left.constraints?.length ?? 0)
    );
  }
}

interface ServerGrants {
  readonly byTool: Map<string, number[]>;
  /** Made when a tool first falls to `*`. */
  looseNames?: ReadonlySet<string>;
}

/** The grants that name the tool, and only if there are none, the server's `*` grants. */
class CapgateChoice implements GrantChoice {
  readonly #grants: readonly ToolGrant[];
  #servers: ReadonlyMap<string, ServerGrants> | undefined;

  constructor(grants: readonly ToolGrant[]) {
    this.#grants = grants;
  }

  applying(server: string, tool: string, work?: Work): readonly number[] {
    this.#servers ??= byServer(this.#grants);
    const known = this.#servers.get(server);
    if (known === undefined) return [];
    const named = known.byTool.get(tool);
    const starred = named ? undefined : known.byTool.get("*");
    if (starred === undefined) return named ?? [];
    // The server may run `Delete-File` as the `delete_file` that a grant restricts.
    known.looseNames ??= new Set([...known.byTool.keys()].map((name) => looseName(name)));
    return known.looseNames.has(looseName(tool, work)) ? [] : starred;
  }

  /** One without `ask`, then one without limits. */
  compare(left: ToolGrant, right: ToolGrant): number {
    return (
      Number(left.ask === true) - Number(right.ask === true) ||
      Number(hasLimits(left)) - Number(hasLimits(right))
    );
  }
}

export function hasLimits(grant: ToolGrant): boolean {
  return (
    (grant.max_invocations ?? grant.max_cost_per_invocation ?? grant.max_total_cost) !==
      undefined || grant.dpop_required === true
  );
}

function byServer(grants: readonly ToolGrant[]): Map<string, ServerGrants> {
  const servers = new Map<string, ServerGrants>();
  grants.forEach((grant, index) => {
    const known = servers.get(grant.server_id) ?? { byTool: new Map<string, number[]>() };
    servers.set(grant.server_id, known);
    for (const tool of new Set(toolsOf(grant))) {
      const indexes = known.byTool.get(tool);
      if (indexes === undefined) known.byTool.set(tool, [index]);
      else indexes.push(index);
    }
  });
  return servers;
}

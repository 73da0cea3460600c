// From the host's name for a tool to the policy's names for it and its server.

import { InputError, quoteName, type ToolGrant, toolsOf } from "#core";
import type { ToolEvent } from "./event.ts";

/** The server of the host's built-in tools. */
export const AGENT = "agent";

interface Names {
  readonly server_id: string;
  readonly tool_name: string;
}

/** The host writes `mcp__<server>__<tool>`, with `_` for each sign that a model's API refuses. */
const normalized = (name: string): string => name.replace(/[^\w-]/g, "_");

/** @throws {InputError} if the name could stand for more than one tool. */
export function namesOf({ tool, server }: ToolEvent, grants: readonly ToolGrant[]): Names {
  if (server === undefined && !tool.startsWith("mcp__"))
    return { server_id: AGENT, tool_name: tool };

  const configured = server ?? serverIn(tool, grants);
  const rest = toolAfter(configured, tool);
  if (!rest) throw new InputError(`${quoteName(tool)} is not mcp__<server>__<tool>`);
  // No server may pass for the built-in tools, or for the server that is renamed on their account.
  const server_id = /^(?:mcp:)*agent$/.test(configured) ? `mcp:${configured}` : configured;
  const listed = grants.flatMap((grant) => (grant.server_id === server_id ? toolsOf(grant) : []));
  // Otherwise `"*"` would cover a denied `files.delete`, which arrives as `files_delete`.
  const [named, second] = new Set(
    listed.filter((each) => each !== "*" && normalized(each) === rest),
  );
  // The tool `b__c` of the server `a` is also the tool `c` of a server that the policy does not know.
  const mayBeAnother = server === undefined && named === undefined && /^_|__/.test(rest);
  if (second !== undefined || (mayBeAnother && listed.length > 0)) throw ambiguous(tool);
  return { server_id, tool_name: named ?? rest };
}

/** The entries that name the tool, or else those for all of its server's other tools. */
export function grantsOn(
  { server_id, tool_name }: Names,
  grants: readonly ToolGrant[],
): ToolGrant[] {
  const naming = (name: string): ToolGrant[] =>
    grants.filter((grant) => grant.server_id === server_id && toolsOf(grant).includes(name));
  const named = naming(tool_name);
  return named.length > 0 ? named : naming("*");
}

function serverIn(tool: string, grants: readonly ToolGrant[]): string {
  const servers = new Set(
    grants.map(({ server_id }) => server_id.replace(/^mcp:(?=.*agent$)/, "")),
  );
  const [server, second] = [...servers].filter((each) => toolAfter(each, tool));
  if (second !== undefined) throw ambiguous(tool);
  return server ?? (tool.split("__")[1] as string);
}

function toolAfter(server: string, tool: string): string | undefined {
  let name = normalized(server);
  if (server.startsWith("claude.ai ")) name = name.replace(/_+/g, "_").replace(/_$/, "");
  const start = `mcp__${name}__`;
  return tool.startsWith(start) ? tool.slice(start.length) : undefined;
}

function ambiguous(tool: string): InputError {
  return new InputError(
    `${quoteName(tool)} could be more than one tool; the policy has to name exactly one that fits it`,
  );
}

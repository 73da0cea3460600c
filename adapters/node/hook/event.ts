// Claude Code's `PreToolUse` event, as its hooks get it.

import { isAbsolute } from "node:path";
import { InputError, isPlainObject, parseJson } from "#core";

export type Members = Readonly<Record<string, unknown>>;

export interface ToolEvent {
  readonly session: string;
  /** It follows the agent's `cd`. */
  readonly cwd: string;
  readonly mode: unknown;
  readonly tool: string;
  readonly input: Members;
  /** An MCP tool's server, by its name in the host's configuration. Older hosts do not say. */
  readonly server: string | undefined;
}

/** The host adds members with most releases, so others are passed over. @throws {InputError} */
export function readEvent(text: string): ToolEvent {
  const event = objectOf(parseJson(text), "the event");
  if (event.hook_event_name !== "PreToolUse")
    throw new InputError("hook_event_name must be PreToolUse");
  const cwd = textOf(event.cwd, "cwd");
  if (!isAbsolute(cwd)) throw new InputError("cwd must be a full path");
  const server = event.mcp_server && objectOf(event.mcp_server, "mcp_server");
  return {
    session: textOf(event.session_id, "session_id"),
    cwd,
    mode: event.permission_mode ?? "default",
    tool: textOf(event.tool_name, "tool_name"),
    input: objectOf(event.tool_input, "tool_input"),
    server: server ? textOf((server as Members).name, "mcp_server.name") : undefined,
  };
}

function objectOf(value: unknown, name: string): Members {
  if (isPlainObject(value)) return value;
  throw new InputError(`${name} must be an object`);
}

function textOf(value: unknown, name: string): string {
  if (typeof value === "string" && value !== "") return value;
  throw new InputError(`${name} must be a string that is not empty`);
}

// Cuts tool lists down. Every reply is looked at, not only that to `tools/list`: a list can come on
// a resumed stream, or on that of another request with the same id.

import { isPlainObject, namesTool, parseJson, stringifyJson, type ToolGrant } from "capgate/core";
import { rewriteEvents } from "./events.ts";

/** Whether some arguments could make the token cover a call to this tool. */
export function couldCover(
  grants: readonly ToolGrant[],
  server: string,
): (tool: string) => boolean {
  const usable = grants.filter(
    (grant) =>
      namesTool(grant, server, grant.tool_name) &&
      grant.operations.includes("invoke") &&
      grant.max_invocations !== 0,
  );
  const names = new Set(usable.map((grant) => grant.tool_name));
  return (tool) => names.has(tool) || names.has("*");
}

/** `response` must have headers that can be changed. */
export async function withToolsCut(
  response: Response,
  isShown: (tool: string) => boolean,
): Promise<Response> {
  const { body, headers } = response;
  if (body === null) return response;
  for (const name of ["content-length", "content-encoding", "etag"]) headers.delete(name);
  headers.set("cache-control", "private, no-store, no-transform");
  const cut = (text: string): string => cutText(text, isShown);
  const isStream = /^text\/event-stream/i.test(headers.get("content-type") ?? "");
  return new Response(isStream ? rewriteEvents(body, cut) : cut(await response.text()), response);
}

function cutText(text: string, isShown: (tool: string) => boolean): string {
  if (!text.includes('"tools"')) return text;
  // The first pair keeps a schema's 64-bit bounds; the second takes what only the first refuses,
  // such as half an emoji in a description.
  for (const [parse, stringify] of [
    [parseJson, stringifyJson],
    [JSON.parse, JSON.stringify],
  ] as const) {
    try {
      const message: unknown = parse(text);
      const cut = cutMessage(message, isShown);
      return cut === message ? text : stringify(cut);
    } catch {
      // What neither can read is withheld.
    }
  }
  return "";
}

function cutMessage(message: unknown, isShown: (tool: string) => boolean): unknown {
  if (Array.isArray(message)) return message.map((each) => cutMessage(each, isShown));
  if (!isPlainObject(message)) return message;
  const { result } = message;
  if (!isPlainObject(result) || !Array.isArray(result.tools) || "content" in result) return message;
  const tools = result.tools.filter((tool) => typeof tool?.name === "string" && isShown(tool.name));
  return { ...message, result: { ...result, tools, cacheScope: "private" } };
}

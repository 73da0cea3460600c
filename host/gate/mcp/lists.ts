// Cuts a list of tools, resources or prompts down to what the token could use.

import { coversAccess, isPlainObject, namesTool, type Scope } from "#core";
import type { Members } from "./message.ts";

export const LIST_METHOD = /^(tools|prompts|tasks|resources(\/templates)?)\/list$/;

/** For each member of a result that holds a list: what names an item, and whether that one stays. */
export type ListFilters = Readonly<
  Record<string, readonly [key: string, isShown: (name: string) => boolean]>
>;

export function grantFilters(scope: Scope, server: string): ListFilters {
  const isReadable = (name: string): boolean => coversAccess(scope, { operation: "read", name });
  return {
    tools: ["name", couldCover(scope, server)],
    resources: ["uri", isReadable],
    resourceTemplates: ["uriTemplate", isReadable],
    prompts: ["name", (name) => coversAccess(scope, { operation: "get", name })],
  };
}

/** Whether some arguments could make the token cover a call to this tool. */
function couldCover({ grants = [] }: Scope, server: string): (tool: string) => boolean {
  const usable = grants.filter(
    (grant) =>
      namesTool(grant, server, grant.tool_name) &&
      grant.operations.includes("invoke") &&
      grant.max_invocations !== 0,
  );
  const names = new Set(usable.map((grant) => grant.tool_name));
  return (tool) => names.has(tool) || names.has("*");
}

/** The same message if it holds no list. */
export function withListsCut(
  message: Members,
  filters: ListFilters,
  expectsList: boolean,
): Members {
  const { result } = message;
  // A tool's own result may have a member of such a name.
  if (!isPlainObject(result) || ("content" in result && !expectsList)) return message;
  const cut = Object.entries(filters).flatMap(([member, [key, isShown]]) => {
    const items = result[member];
    if (!Array.isArray(items)) return [];
    const named = items.filter((item) => typeof item?.[key] === "string");
    // So may the result of a method of the server's own.
    if (named.length === 0 && !expectsList) return [];
    return [[member, named.filter((item) => isShown(item[key]))]];
  });
  if (cut.length === 0) return message;
  return { ...message, result: { ...result, ...Object.fromEntries(cut), cacheScope: "private" } };
}

// The model writes full paths, and a rule reads a command's words as they are written.

import { join } from "node:path";
import { isPlainObject, matchScope, ruleTest, type ToolGrant } from "#core";
import type { Call } from "../../../host/kernel/call.ts";
import { isRelative } from "../disk/server-paths.ts";
import type { Members } from "./event.ts";

/** Gives each relative folder of a command's `operands` its full path too. */
export function withFullFolders(grants: readonly ToolGrant[], project: string): ToolGrant[] {
  function widened(rule: unknown): unknown {
    if (!isPlainObject(rule)) return rule;
    const { command, any_of, operands = { under: "." } } = rule as Members;
    if (Array.isArray(any_of)) return { ...rule, any_of: any_of.map(widened) };
    if (command === undefined || !isPlainObject(operands)) return rule;
    const { under, except, ...others } = operands as Members;
    // A `not_like` that was written for relative paths would miss a full one.
    if (under === undefined || Object.keys(others).length > 0) return rule;
    const folders = [under].flat() as string[];
    const full = folders.filter(isRelative).map((folder) => join(project, folder));
    const all = new Set([...folders, ...full.filter(isFolder)]);
    return { ...rule, operands: { ...operands, under: [...all] } };
  }
  return grants.map((grant) => {
    const { arguments: rules } = grant;
    if (rules?.command === undefined) return grant;
    return { ...grant, arguments: { ...rules, command: widened(rules.command) } } as ToolGrant;
  });
}

/** The call as `capgate test`, which knows no project, would find that this grant covers it. */
export function asRecorded(call: Call, grant: ToolGrant, project: string): Call {
  if (matchScope({ grants: [grant] }, call).matches.length > 0) return call;
  const input = call.arguments as Members;
  return { ...call, arguments: { ...input, command: `${input.command}`.replaceAll(project, ".") } };
}

/** No rule can name a folder with a control character, for one. */
function isFolder(path: string): boolean {
  try {
    return ruleTest({ under: path })(path);
  } catch {
    return false;
  }
}

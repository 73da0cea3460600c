// What a call's arguments say that it does, whatever the tool is called.

import { foldCase, isPlainObject } from "#core";

/** What a key says of the strings under it. The first that fits counts. */
const ROLES = {
  replaced: /^old(?:text|str|string)$/,
  content: /^(?:contents?|text|filetext|data|body|new(?:text|str|string|content)|replacement)$/,
  patch: /^(?:diff|patch)$/,
  command: /^(?:command|cmd|commandline)s?$/,
  script: /^scripts?$/,
  url: /ur[il]s?$|^(?:href|endpoint)$/,
  path: /(?<!^x|json)paths?$|^(?:file|filename|dir|directory|cwd)$/,
  endOfMove: /^(?:source|destination)$/,
  likelyPath: /(?:(?<!pro)file|filename|dir|directory|folder)s?$/,
  place: /^(?:root|src|dest|dst|target)$/,
};
export type Role = keyof typeof ROLES;

const ROLE_NAMES = Object.keys(ROLES) as Role[];
const ANY_ROLE = new RegExp(ROLE_NAMES.map((role) => ROLES[role].source).join("|"));

/** `file_path`, `filePath` and `FILE-PATH` are one key. */
export function roleOf(key: string): Role | undefined {
  const name = foldCase(key).replace(/[_-]/g, "");
  return ANY_ROLE.test(name) ? ROLE_NAMES.find((role) => ROLES[role].test(name)) : undefined;
}

/** From the root, a home, a drive or a share, or else by way of a parent folder. */
export function leavesFolder(text: string): boolean {
  if (/^(?:[/~]|[a-z]:[/\\]|\\\\|file:\/)/i.test(text)) return true;
  return /(?:^|[/\\])\.\.(?:[/\\]|$)/.test(text) && !/\s|:\/\//.test(text);
}

export type Arguments = Record<Role | "other", string[]>;

/**
 * Every string and key, at any depth, by the role of the key that it stands under. A command that is
 * a list, or has `args` beside it, is also given as one line.
 */
export function argumentsByRole(parameters: unknown): Arguments {
  const found = Object.fromEntries(
    [...ROLE_NAMES, "other"].map((role) => [role, [] as string[]]),
  ) as Arguments;

  function visit(value: unknown, role: Role | undefined): void {
    if (typeof value === "string") found[role ?? "other"].push(value);
    else if (Array.isArray(value)) for (const item of value) visit(item, role);
    else if (isPlainObject(value)) {
      const words = { command: [] as unknown[], script: [] as unknown[] };
      for (const [key, member] of Object.entries(value)) {
        // Files may be given as a map from their names to their content.
        const isFileName =
          (role === "path" || role === "likelyPath" || role === "place") && /[./\\]/.test(key);
        found[isFileName ? "likelyPath" : "other"].push(key);
        const memberRole = isFileName ? "content" : roleOf(key);
        if (memberRole === "command" || memberRole === "script") words[memberRole].push(member);
        visit(member, memberRole);
      }
      for (const each of ["command", "script"] as const)
        if (words[each].length > 0) found[each].push(commandLine(words[each].flat(), value.args));
    }
  }

  visit(parameters, undefined);
  return found;
}

function commandLine(...parts: unknown[]): string {
  return parts
    .flat()
    .filter((word) => typeof word === "string")
    .join(" ");
}

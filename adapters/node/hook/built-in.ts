// What the host's own tools do with their arguments.

import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { InputError, isPlainObject, type ToolGrant } from "#core";
import { isInside } from "../disk/is-inside.ts";
import { fullPath } from "../disk/server-paths.ts";
import type { Members, ToolEvent } from "./event.ts";

/** Each file tool's argument for its file or folder. */
const PATH_ARGUMENTS: ReadonlyMap<string, string> = new Map([
  ["Read", "file_path"],
  ["Write", "file_path"],
  ["Edit", "file_path"],
  ["MultiEdit", "file_path"],
  ["NotebookEdit", "notebook_path"],
  ["Glob", "path"],
  ["Grep", "path"],
]);

/** A subagent's own calls come to the hook one by one. */
const CHANGES_NO_FILE =
  /^(?:Read|Glob|Grep|LSP|Web(?:Fetch|Search)|Agent|Task(?:Create|Get|List|Update|Output|Stop)?|TodoWrite|ToolSearch|Skill|SendMessage|AskUserQuestion|ReportFindings|(?:Enter|Exit)PlanMode)$/;

/** Programs with no option that writes, and nothing that a shell would act on. */
const ONLY_READS = /^(?:cat|head|tail|wc|ls|stat|grep|diff) [\w ./~@:,+"'-]*$/;
/** The same, but for `--output`. */
const GIT_READS = /^git (?:diff|log|show|status|blame) (?!.*--ou)[\w ./~@:,+-]*$/;

export function runsCommands(tool: string): boolean {
  return ["Bash", "PowerShell", "Monitor"].includes(tool);
}

export function onlyReads({ tool, input: { command } }: ToolEvent): boolean {
  return (
    CHANGES_NO_FILE.test(tool) ||
    (tool === "Bash" && [ONLY_READS, GIT_READS].some((each) => each.test(`${command}`)))
  );
}

export interface FileUse {
  /** The full path of the file or folder. */
  readonly path: string;
  /** The input as the policy is to read it, with that path spelt as the policy spells its folder. */
  readonly arguments: Members;
}

/**
 * @param grants Those on this tool.
 * @returns `undefined` for a tool that is no file tool.
 * @throws {InputError}
 */
export function fileUseOf(
  { tool, input, cwd }: ToolEvent,
  grants: readonly ToolGrant[],
  project: string,
): FileUse | undefined {
  const name = PATH_ARGUMENTS.get(tool);
  if (name === undefined) return undefined;
  const written = input[name] ?? (name === "path" ? "" : undefined);
  if (typeof written !== "string") throw new InputError(`${tool}'s ${name} must be a string`);

  const [start, pattern] = tool === "Glob" ? splitGlob(`${input.pattern}`) : [""];
  const folder = pathFrom(cwd, written.trim());
  const path = start === "" ? folder : pathFrom(folder, start);
  const folders = grants.flatMap((each) =>
    foldersIn(each.arguments?.[name] ?? each.arguments?.["*"]),
  );
  const spelt = { [name]: spelling(path, folders, project), ...(start !== "" && { pattern }) };
  return { path, arguments: { ...input, ...spelt } };
}

/** The host trims a path and expands its `~`. A `..` after a name is left for the rules to refuse. */
function pathFrom(base: string, text: string): string {
  const [climb = ""] = /^(?:\.\.?(?:[/\\]+|$))*/.exec(text) ?? [];
  const [start, rest] = [resolve(base, climb), text.slice(climb.length)];
  if (rest === "") return start;
  const isAsWritten = climb === "" && (isAbsolute(rest) || /^~(?:[/\\]|$)/.test(rest));
  return isAsWritten ? fullPath(rest, base, homedir()) : join(start, sep) + rest;
}

/** A pattern such as `/etc/*.conf` or `../*.ts` names its own folder. */
function splitGlob(pattern: string): [folder: string, pattern: string] {
  const leaves = /(?:^|[{,])(?:[/\\]|~[/\\]|[a-z]:)|(?:^|[/\\{,])\.\.(?:[/\\},]|$)/i;
  if (!leaves.test(pattern)) return ["", pattern];
  const [folder = ""] = /^[^*?[{]*[/\\]/.exec(pattern) ?? [];
  const rest = pattern.slice(folder.length);
  if (leaves.test(rest))
    throw new InputError("Glob's pattern may leave its folder; give the folder to search as path");
  return [folder, rest];
}

function foldersIn(rule: unknown): string[] {
  if (!isPlainObject(rule)) return [];
  const { under = [], any_of = [] } = rule as { under?: string | string[]; any_of?: unknown[] };
  return [under, ...any_of.map(foldersIn)].flat();
}

/**
 * The host sends full paths, and a rule compares text. So a path is written from the project, from
 * `~` or in full, as is the innermost of the policy's folders that holds it.
 */
function spelling(path: string, folders: readonly string[], project: string): string {
  if (path.split(/[/\\]/).includes("..")) return path;
  const [innermost] = folders
    .map((text) => ({ text, full: resolve(fullPath(text, project, homedir())) }))
    .filter(({ full }) => isInside(full, path))
    .sort((one, other) => other.full.length - one.full.length);
  if (innermost === undefined || isAbsolute(innermost.text)) return path;
  const [mark, start] = innermost.text.startsWith("~") ? ["~", homedir()] : [".", project];
  return [mark, ...relative(start, path).split(sep).filter(Boolean)].join("/");
}

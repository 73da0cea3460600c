// What kind of thing a call does, and the arguments that say to what.

import { foldCase, isPlainObject } from "#core";
import { type Arguments, argumentsByRole, leavesFolder, roleOf } from "./arguments.ts";
import {
  FILESYSTEM_KINDS,
  hasVerbOf,
  isOnFiles,
  type Kind,
  SERVICE_KINDS,
  serviceKindOf,
  TOOL_KINDS,
} from "./kinds.ts";
import { filesPatchedBy } from "./patched-files.ts";

export interface Classification {
  /** `other` when neither the catalog nor the name says. */
  readonly kind: Kind;
  /** A tool may read any of the arguments that could name a file, so these are all of them. */
  readonly paths: readonly string[];
  /** Those of them that a patch names in its own headers. They come last. */
  readonly patched: readonly string[];
  /** Relative names that may be files in one of those paths, or may be no files at all. */
  readonly names: readonly string[];
  /** The paths and names that may as well be a label, such as a `source` or a `target`. */
  readonly doubtful: readonly string[];
  /** A write's content, a patch, a shell command or a URL, again under every name that it has. */
  readonly texts: readonly string[];
  /** These four go by the arguments as well as by the kind. */
  readonly commands: readonly string[];
  readonly urls: readonly string[];
  readonly patches: readonly string[];
  readonly writes: boolean;
  /** Of a call that writes: its strings and keys, but for an edit's old text and deleted lines. */
  readonly added: readonly string[];
  /** Set when an argument that this kind needs is missing, or is not a string. */
  readonly lacks: string | undefined;
}

interface ClassifyOptions {
  readonly actuator?: string;
  /** The policy's `opaqueArguments` for this tool. Only what its kind needs is read in them. */
  readonly opaque?: readonly string[] | undefined;
}

const PATH_KEYS = ["path", "file", "file_path", "filename"];
const TEXT_KEYS: Partial<Record<Kind, readonly string[]>> = {
  write: ["content"],
  patch: ["diff", "patch"],
  shell: ["command", "cmd", "input"],
  egress: ["url", "uri"],
};

type Members = readonly (readonly [string, unknown])[];

const isText = (value: unknown): value is string => typeof value === "string";

/** @param listed The catalog's kind. */
export function classify(
  tool: string,
  parameters: unknown,
  listed?: Kind,
  { actuator = "", opaque = [] }: ClassifyOptions = {},
): Classification {
  const members = isPlainObject(parameters) ? Object.entries(parameters) : [];
  const known = listed ?? kindByName(tool.toLowerCase(), members);
  const kind = known ?? likelyKind(actuator, tool, members);
  const all = argumentsByRole(listed === "other" ? null : parameters);
  const texts = valuesOf(members, TEXT_KEYS[kind]).filter(isText);
  const textsWith = (its: Kind, others: readonly string[]) => [
    ...new Set(kind === its ? [...texts, ...others] : others),
  ];

  const isSkipped = (key: string): boolean =>
    listed === "other" ||
    (opaque.includes(key) && !(isOnFiles(kind) && PATH_KEYS.includes(foldCase(key))));
  const visible = members.filter(([key]) => !isSkipped(key));
  const found =
    visible.length < members.length ? argumentsByRole(Object.fromEntries(visible)) : all;
  const { paths, names } = pathsIn(found, givenPaths(visible, known), known);
  const namesFiles = paths.length + names.length > 0;
  const diffs = textsWith("patch", all.patch);
  const patched = diffs.flatMap(filesPatchedBy);
  // A tool may be given a diff only to read it.
  const patches = kind === "write" || kind === "patch" || hasVerbOf("patch", tool) ? diffs : [];
  const doubtful = isOnFiles(kind) || isMove(members) ? [] : doubtfulIn(found, patched);
  const scripts = kind === "shell" ? all.script : all.script.map(withoutSentences);
  const hasContent = all.content.length > 0 || valuesOf(members, ["edits"]).length > 0;
  const hasNewText = hasContent || diffs.length > 0;
  const writes =
    kind === "write" ||
    patches.length > 0 ||
    (hasNewText && hasTarget([...paths, ...names], doubtful, members));

  const needsText = kind !== "write" || (isWriteByName(tool) && !hasContent);
  return {
    kind,
    paths: [...paths, ...patched],
    patched,
    names,
    doubtful,
    texts,
    commands: textsWith("shell", [...all.command, ...scripts]),
    urls: textsWith("egress", urlsIn(found, visible, known)),
    patches,
    writes,
    added: writes ? addedTexts(all) : [],
    lacks: missingPath(kind, members, namesFiles) ?? missingText(kind, members, needsText),
  };
}

/** Some parsers match keys without regard to case. */
function valuesOf(members: Members, keys: readonly string[] = []): unknown[] {
  return members.flatMap(([key, value]) =>
    value !== null && keys.includes(foldCase(key)) ? [value] : [],
  );
}

function kindByName(tool: string, members: Members): Kind | undefined {
  if (["filesystem", "fs", "file"].includes(tool)) {
    const saysWrite = valuesOf(members, ["action"]).some(
      (action) => isText(action) && /^(?:write|create|append)$/i.test(action),
    );
    return saysWrite || valuesOf(members, ["content"]).length > 0 ? "write" : "read";
  }
  if (FILESYSTEM_KINDS.has(tool) && givenPaths(members).length > 0)
    return FILESYSTEM_KINDS.get(tool);
  return TOOL_KINDS.get(tool) ?? SERVICE_KINDS.get(/^[^_]+(?=_)/.exec(tool)?.[0] ?? "");
}

/** A guess adds checks and lifts none: the call's strings are still read as an unknown tool's. */
function likelyKind(actuator: string, tool: string, members: Members): Kind {
  const fetches = valuesOf(members, TEXT_KEYS.egress).some(isText) && hasVerbOf("egress", tool);
  return fetches ? "egress" : (serviceKindOf(actuator, tool) ?? "other");
}

function missingPath(kind: Kind, members: Members, namesFiles: boolean): string | undefined {
  const isReadable = valuesOf(members, PATH_KEYS).flat().every(isText);
  return !isOnFiles(kind) || (isReadable && (namesFiles || kind === "patch")) ? undefined : "path";
}

function missingText(kind: Kind, members: Members, isNeeded: boolean): string | undefined {
  const values = valuesOf(members, TEXT_KEYS[kind]);
  return values.every(isText) && (values.length > 0 || !isNeeded)
    ? undefined
    : TEXT_KEYS[kind]?.[0];
}

/** Other writes, such as a move, may have no content. */
function isWriteByName(tool: string): boolean {
  return TOOL_KINDS.get(tool.toLowerCase()) === "write";
}

/** The top-level arguments that are paths however they are written. */
function givenPaths(members: Members, kind?: Kind): string[] {
  return members.flatMap(([key, value]) => {
    const role = roleOf(key);
    if (role !== "path" && role !== "endOfMove") return [];
    const texts = [value].flat().filter(isText);
    // A service's `source` or `destination` is more often a card, an account or a branch.
    const isService = kind === "payment" || kind === "external_api";
    return isService && role === "endOfMove" ? texts.filter((text) => /[/\\]/.test(text)) : texts;
  });
}

function pathsIn(found: Arguments, given: readonly string[], known: Kind | undefined) {
  const likely = [...found.path, ...found.endOfMove, ...found.likelyPath, ...found.place];
  const local = found.url.filter((url) => /^\s*file:/i.test(url));
  // Beside a path, content such as `/* a comment */` is what goes into that file.
  const content = [...found.content, ...found.replaced].filter(
    (text) => likely.length === 0 || !/\s/.test(text),
  );
  const rest = known
    ? []
    : [found.other, found.url, found.command, found.script, found.patch, content].flat();
  const paths = new Set([...given, ...local, ...[...likely, ...rest].filter(leavesFolder)]);
  return { paths: [...paths], names: [...new Set(likely)].filter((name) => !paths.has(name)) };
}

function isMove(members: Members): boolean {
  return ["source", "destination"].every((end) => valuesOf(members, [end]).length > 0);
}

function doubtfulIn(found: Arguments, patched: readonly string[]): string[] {
  const vague = [...found.endOfMove, ...found.place];
  const sure = new Set([...found.path, ...found.likelyPath, ...patched]);
  return vague.filter((name) => !sure.has(name) && !leavesFolder(name));
}

/** Whether any of these is a file that content could be written to. */
function hasTarget(
  files: readonly string[],
  doubtful: readonly string[],
  members: Members,
): boolean {
  const [labels, sources] = [new Set(doubtful), new Set(valuesOf(members, ["source"]).flat())];
  return files.some((file) => !labels.has(file) || (!sources.has(file) && /[./\\]/.test(file)));
}

function addedTexts({ replaced: _, patch, ...others }: Arguments): string[] {
  const kept = patch.map((text) => text.replace(/(?<=^|\n)-(?!----BEGIN)[^\n]*/g, ""));
  return [...kept, ...Object.values(others).flat()];
}

/** A `script` may be a speech. A line is one if it starts as a sentence does, and has no syntax. */
function withoutSentences(script: string): string {
  return script.replace(/(?<=^|\n)[A-Z][a-z]+[,:]? [^\n;&|<>$`=("]*(?=\n|$)/g, "");
}

/** What lies deeper in a known request, such as its body, is not fetched. */
function urlsIn(found: Arguments, members: Members, known: Kind | undefined): string[] {
  if (known === undefined) return found.url.filter(isRemote);
  const given = known === "egress" ? members.filter(([key]) => roleOf(key) === "url") : [];
  return given
    .flatMap(([, value]) => value)
    .filter(isText)
    .filter(isRemote);
}

function isRemote(url: string): boolean {
  return !/^(?:$|file:|data:|\/(?![/\\\s]))/i.test(url);
}

/** The fault of a call that a guard cannot judge. */
export function missingArgumentFault({ lacks }: Classification): string | undefined {
  return lacks && `the ${lacks} argument is missing, or is not a string`;
}

/** For the operator, when a guard has had to guess what the arguments are for. */
export function withKindHint(fault: string, { kind }: Classification): string {
  return kind === "other" ? `${fault}; the catalog's kind can say what this tool does` : fault;
}

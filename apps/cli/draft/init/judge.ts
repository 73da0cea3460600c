// Whether an argument is a path, an address or a command, by its format, name and description.

import {
  holdsCode,
  isEndOfMove,
  isPlaceName,
  type Kind,
  kindOfName,
  speaksOfFiles,
  wordsOf,
} from "../kinds.ts";

export interface ToolText {
  readonly name: string;
  readonly description: string;
}

interface ArgumentText {
  readonly name: string;
  readonly about: string;
  readonly format: string;
}

const FORMATS: readonly (readonly [Kind, RegExp])[] = [
  ["under", /^(?:(?:file|directory)-?)?path$/],
  ["url", /^(?:ur[il]|iri)(?:-reference)?$/],
  ["email", /^(?:idn-)?email$/],
  ["host", /^(?:idn-)?hostname$/],
];

/** How a description starts when it says what the value is, and not merely what it is used for. */
const opening = (noun: string): RegExp =>
  new RegExp(
    `^(?:(?:the|an?|optional|array of|list of|absolute|relative|or|full|local|file|directory|folder|source|destination|target|input|output|shell|recipient) )*(?:${noun})\\b`,
  );
const OPENINGS: readonly (readonly [Kind, RegExp])[] = [
  ["under", opening("(?:file)?paths?|director(?:y|ies)(?! (?:id|name|listing))")],
  ["url", opening("ur[il]s?")],
  ["email", opening("e ?mail address(?:es)?|recipients?")],
  ["command", opening("commands?(?= (?:line|to (?:run|execute)))")],
];

const GLOB = opening("globs?|wildcards?|patterns?");
const CONTENT = opening("contents?|base|text|data");
const TEXT_NAME = /(?:^| )(?:content|text|body|message|pattern|glob|regex|query|id|type|prefix)s?$/;

/** `unchecked`: it reaches files or runs code, but no keyword can read it. */
export function judge(argument: ArgumentText, tool: ToolText): Kind | "unchecked" | undefined {
  const [name, about] = [wordsOf(argument.name), wordsOf(argument.about)];
  const kind =
    FORMATS.find(([, pattern]) => pattern.test(argument.format))?.[0] ??
    kindOfName(argument.name) ??
    (TEXT_NAME.test(name) ? undefined : OPENINGS.find(([, each]) => each.test(about))?.[0]) ??
    (isPlaceName(argument.name) ? kindOfPlace(name, about, tool) : undefined);
  if (kind !== "under") return holdsCode(argument.name) ? "unchecked" : kind;
  if (/\b(?:paths?|files?) or (?:an? )?ur[il]|\bur[il]s? or (?:\w+ ){0,3}paths?\b/.test(about))
    return "unchecked";
  if (GLOB.test(about)) return /^(?:ex|in)clude|^ignore/.test(name) ? undefined : "unchecked";
  return CONTENT.test(about) && /\b(?:contents?|encoded)\b/.test(about) ? "unchecked" : kind;
}

function kindOfPlace(name: string, about: string, tool: ToolText): Kind | undefined {
  const toolName = wordsOf(tool.name);
  if (name === "to" && /\b(?:send|e?mail|reply|forward|draft)\b/.test(toolName)) return "email";
  if (about !== "") return speaksOfFiles(about) && !CONTENT.test(about) ? "under" : undefined;
  return speaksOfFiles(isEndOfMove(name) ? `${toolName} ${tool.description}` : toolName)
    ? "under"
    : undefined;
}

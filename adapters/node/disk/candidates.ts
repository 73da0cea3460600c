// Which of a call's strings may be paths, and what the tool may do to each. No rule need call them paths.

import { basename, parse } from "node:path";
import { wordsOfCommand } from "#core";
import type { Paths } from "./links.ts";
import { commandsIn, type Mention } from "./strings.ts";
import {
  changesFolders,
  isAboutFiles,
  isEndOfMove,
  keepsFolders,
  movesOrDeletes,
  onlyLooks,
  onlyReads,
  searchesText,
  wordsOfName,
} from "./words.ts";

export interface ToolUse {
  readonly tool: string;
  /** As the server has listed the tool. */
  readonly isReadOnly: boolean | undefined;
  readonly strings: readonly Mention[];
  readonly paths: Paths;
}

interface Candidate {
  readonly text: string;
  readonly isOnlyRead: boolean;
  /** Whether the files below it would be read too. */
  readonly isSearched: boolean;
  /** Whether it may name a folder above a protected file. */
  readonly mayBeAbove: boolean;
  /** Whether it may if that folder exists, since something is then only put into it. */
  readonly isPutInto?: boolean;
}

export function candidatesIn({ tool, isReadOnly, strings, paths }: ToolUse): Candidate[] {
  const name = wordsOfName(tool);
  const looks = isReadOnly !== false && onlyLooks(name);
  const keeps = looks || keepsFolders(name);
  const searches = searchesText(name);
  const toolChanges = changesFolders(name);
  const isOnFiles = isAboutFiles(tool) || (toolChanges && name.length === 1);

  const candidates = strings.flatMap(({ text, argument, role }) => {
    if (role === "prose" && !paths.has(text)) return [];
    const isOnlyRead = isReadOnly ?? (looks && onlyReads(name, argument));
    if (role === "working_folder" || role === "command")
      return { text, isOnlyRead, isSearched: searches, mayBeAbove: !toolChanges };
    const isFile = paths.has(text) || isOnFiles || isAboutFiles(argument);
    // A desktop client may start a server in `/`, and a table named `users` is not `/Users`.
    const isPath = isFile || /^~$|[/\\].|.[/\\]/s.test(text) || isEndOfMove(argument);
    // The root is above every file, and is far more often the path of a URL or of a remote drive.
    const isRoot = text === "/" && !toolChanges && !paths.has(text);
    const isAtStake = isFile || (isPath && movesOrDeletes([...name, ...wordsOfName(argument)]));
    const mayBeAbove = keeps || isRoot || !isAtStake;
    return { text, isOnlyRead, isSearched: searches && isPath, mayBeAbove };
  });
  const words = new Map<string, Candidate>();
  const asWord = { isOnlyRead: isReadOnly === true, isSearched: false };
  const folders: Candidate[] = [];
  for (const command of commandsIn(strings)) {
    const put = putBy(command.text);
    if (put) folders.push({ ...asWord, text: put.folder, mayBeAbove: false, isPutInto: true });
    const mayBeAbove = !changesFolders(command.words.map((word) => parse(word).name));
    for (const text of put?.changed ?? command.words)
      if (!mayBeAbove || !words.has(text)) words.set(text, { ...asWord, text, mayBeAbove });
  }
  return [...candidates, ...words.values(), ...folders];
}

/** With no flag that would change the names, such as `-T`, `--parents` or `--backup`. */
const PUTS = /^\s*(?:cp|mv|git mv)(?: +-[afinprRv]+)* /;
/** A further flag, or a source such as `x/.`, which stands for all that is in the folder. */
const HAS_NO_NAME = /^-|(?:^|[/\\])\.{0,2}$/;

/** The folder is repeated for each source. */
const LONGEST_PUT = 4096;

/** A plain `mv a/b c` changes `a/b` and `c/b`, and leaves a folder `c` where it is. */
function putBy(command = ""): { folder: string; changed: string[] } | undefined {
  const [start] = PUTS.exec(command) ?? [];
  if (start === undefined || command.length > LONGEST_PUT) return undefined;
  const sources = [...(wordsOfCommand(command.slice(start.length)) ?? [])];
  const folder = sources.pop();
  if (!folder || folder.startsWith("-") || sources.length === 0) return undefined;
  if (sources.some((source) => HAS_NO_NAME.test(source))) return undefined;
  return { folder, changed: sources.flatMap((each) => [each, `${folder}/${basename(each)}`]) };
}

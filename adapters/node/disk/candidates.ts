// Which of a call's strings may be paths, and what the tool may do to each. No rule need call them paths.

import { parse } from "node:path";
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
  for (const command of commandsIn(strings)) {
    const mayBeAbove = !changesFolders(command.map((word) => parse(word).name));
    for (const text of command)
      if (!mayBeAbove || !words.has(text))
        words.set(text, { text, isOnlyRead: isReadOnly === true, isSearched: false, mayBeAbove });
  }
  return [...candidates, ...words.values()];
}

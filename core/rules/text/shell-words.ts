// Splits one simple command into words, as a POSIX shell would. It takes only what no shell expands.

import type { Work } from "../work.ts";

/** Each part of a word. `~` and `^` are plain only inside a name, as in `HEAD~3`. */
const PART = /[\p{L}\p{Nd}]{1,256}[~^]?|[_@%+=:,./-]{1,256}|'([^']*?)'|"([^"$`\\!]*?)"/uy;

const STEPS_FOR_A_PART = 32;

/** `undefined` if the line has an operator, a redirection, an expansion, a glob or a line break. */
export function splitWords(line: string, work: Work): string[] | undefined {
  const words: string[] = [];
  let word: string | undefined;
  for (let at = 0; at < line.length; ) {
    work.spend(STEPS_FOR_A_PART);
    if (line[at] === " ") {
      if (word !== undefined) words.push(word);
      word = undefined;
      at++;
      continue;
    }
    // zsh expands `=ls` to that program's path.
    if (line[at] === "=" && !word) return undefined;
    PART.lastIndex = at;
    const part = PART.exec(line);
    if (part === null) return undefined;
    word = (word ?? "") + (part[1] ?? part[2] ?? part[0]);
    at = PART.lastIndex;
  }
  return word === undefined ? words : [...words, word];
}

// The words of a shell's script, any of which may be a path.

import { wordsOfScript } from "./words.ts";

const WORD = /(?:[^\s"'`;&|<>()=\\]+|\\.|'[^']*'|"[^"]*")+/gs;
const QUOTING = /\\(.)|'([^']*)'|"([^"]*)"/gs;

/** With quotes taken for spaces, since they may hold a script, and then as a shell would take them. */
export function wordsOfCommand(command: string): string[] {
  const quoted = (command.match(WORD) ?? []).filter((word) => /["'\\]/.test(word));
  return wordsOfScript(command).concat(quoted.map((word) => word.replace(QUOTING, "$1$2$3")));
}

/** Text in quotes within which a shell runs nothing, or only the `cat` of a here-document. */
const TEXT = /'[^']*'|"[^"$`\\]*"|"\$\(cat <<'(\w+)'\n(?:(?!\1)[^\n]*\n)*\1\n *\)"/;
/** The pieces of a plain list. They end at a variable, a comment, a group, an escape or an input. */
const PIECES = new RegExp(
  `${TEXT.source}|(?<end>&&|[;\n]+)|(?<bare>[^'"$\`#(){}\\\\<;\n&]+|&)`,
  "gy",
);

const TAKES_MESSAGES =
  /^\s*(?:git (?:-C \S+ )?(?:commit|merge|stash|tag)|gh (?:issue|pr|release)) /;
const BEFORE_MESSAGE = / (?:-a?m|--message|--title|--body)[ =]$/;

/**
 * Each command in a list such as `a && b; c`, without a message such as that of
 * `git commit -m`. In any other script a name may pass between the commands, so all but a `cd`
 * count as one.
 */
export function commandsOfScript(script: string): string[] {
  const commands = new Set<string>();
  let [command, read, takesMessages, isMessage] = ["", 0, false, false];
  for (const { 0: piece, groups: { end, bare } = {} } of script.matchAll(PIECES)) {
    read += piece.length;
    if (command === "") takesMessages = TAKES_MESSAGES.test(piece);
    // Another program follows.
    if (bare && /[|&]/.test(bare)) takesMessages = false;
    if (end) {
      commands.add(command);
      command = "";
    } else if (bare || !isMessage || !piece.includes(" ")) command += piece;
    isMessage = takesMessages && BEFORE_MESSAGE.test(bare ?? "");
  }
  const all = [...commands, command + script.slice(read)];
  const isPlain = read === script.length && !all.some((each) => /\bxargs\b/.test(each));
  if (isPlain) return all;
  const isCd = (each: string): boolean => commands.has(each) && /^\s*cd [^|&]*$/.test(each);
  return [...all.filter(isCd), all.filter((each) => !isCd(each)).join("\n")];
}

// `command`, with its `flags` and `operands`.

import { type Check, isText, patterns, type Source, textsOf } from "../check.ts";
import { miss, quoted, type RuleMiss } from "../miss.ts";
import { splitWords } from "../text/shell-words.ts";
import type { Work } from "../work.ts";
import { LikePattern } from "./like.ts";
import { underHere } from "./under.ts";

interface CommandPattern {
  readonly words: readonly LikePattern[];
  /** Whether it ends in `...`. */
  readonly takesMore: boolean;
}

export function command(source: Source): Check {
  const all = source.read("command", patterns(readPattern));
  const flags = source.has("flags") ? source.read("flags", patterns(LikePattern.read)) : [];
  const operands = source.has("operands")
    ? source.read("operands", source.rule).check
    : underHere();

  const demand = (): string => `a command like ${quoted(textsOf(all))}`;
  const hasStar = (): boolean => textsOf(all).some((each) => /(?<![*\\])\*(?!\*)/.test(each));
  const other = miss("command", () =>
    hasStar() ? `${demand()}, where * stops at a slash or the word's end` : demand(),
  );
  const notSimple = miss(
    "command",
    () => `${demand()}, with no operator, redirection, variable or glob; quote other signs`,
  );
  const otherFlag = miss(
    "flags",
    () =>
      flags.length === 0
        ? "a command with no further flags"
        : `a command whose further flags are like ${quoted(textsOf(flags))}`,
    1,
  );
  const assignment = miss("operands", () => "a command whose operands have no =", 1);

  function furtherMiss(word: string, work: Work): RuleMiss | undefined {
    work.spend(8 + word.length);
    if (word.startsWith("-")) {
      const isListed = flags.some(({ prepared }) => prepared.fits(word, work));
      return isListed && !word.includes("..") ? undefined : otherFlag;
    }
    // To `make`, `env` and others, `NAME=value` changes what runs.
    if (word.includes("=")) return assignment;
    const inner = operands(word, work);
    return inner && miss("operands", () => `a command whose operands are ${inner.demand()}`, 1);
  }

  return (value, work) => {
    const words = wordsOf(value, work);
    if (words === undefined) return notSimple;
    let nearest = other;
    for (const { prepared } of all) {
      if (!startsAlike(words, prepared, work)) continue;
      let found: RuleMiss | undefined;
      for (let at = prepared.words.length; at < words.length && found === undefined; at++)
        found = furtherMiss(words[at] as string, work);
      if (found === undefined) return undefined;
      nearest = found;
    }
    return nearest;
  };
}

export function wordsOf(value: unknown, work: Work): readonly string[] | undefined {
  const isWord = (word: unknown): word is string => isText(word, work) && !word.includes("\0");
  if (!Array.isArray(value)) return isWord(value) ? splitWords(value, work) : undefined;
  work.spend(8 * value.length);
  return value.every(isWord) ? value : undefined;
}

function startsAlike(words: readonly string[], pattern: CommandPattern, work: Work): boolean {
  work.spend(8);
  const further = words.length - pattern.words.length;
  return (
    (pattern.takesMore ? further >= 0 : further === 0) &&
    pattern.words.every((each, index) => each.fits(words[index] as string, work))
  );
}

/** A string says why the text is no pattern. */
function readPattern(text: string): CommandPattern | string {
  const { fixed, takesMore } = commandWords(text);
  const read = fixed.map(LikePattern.read);
  const fault = read.find((each) => typeof each === "string");
  if (fault !== undefined) return fault;
  const words = read as LikePattern[];
  return words[0] === undefined || words[0].hasStar
    ? "a command pattern starts with a program's name, which has no star"
    : { words, takesMore };
}

/** A pattern's words before a last `...`, and whether it has that. */
export function commandWords(pattern: string): { fixed: string[]; takesMore: boolean } {
  const words = pattern.split(" ").filter((word) => word !== "");
  const takesMore = words.at(-1) === "...";
  return { fixed: takesMore ? words.slice(0, -1) : words, takesMore };
}

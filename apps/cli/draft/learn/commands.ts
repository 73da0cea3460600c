// Commands. Only a program, its subcommand, its flags' names and its operands' folders are ever kept.

import { type Keywords, ruleTest } from "#core";
import { SECRET_FILES } from "../secret-files.ts";
import { NOTE } from "../yaml-text.ts";
import { withPath } from "./paths.ts";
import { lineOf } from "./programs.ts";

/** Their long flags have one dash, as in `-name`. */
const HAS_ONE_DASH_FLAGS = /^(?:find|go|terraform)(?: |$)/;

const HERE = { under: ".", except: SECRET_FILES };
/** Such as a commit's message. With a space before any slash, it is no path from the root. */
const SENTENCE = { like: "* **" };

export function withCommand(
  rule: Keywords,
  head: string[],
  words: readonly string[],
): Keywords | undefined {
  const further = words.slice(head.length);
  if (further.length === 0) return { command: head.join(" ") };
  const added = further
    .filter((word) => word.startsWith("-"))
    .map((flag) => flagPattern(flag, HAS_ONE_DASH_FLAGS.test(lineOf(head))));
  if (!added.every((flag) => flag !== undefined)) return undefined;
  const flags = [...new Set([...((rule.flags ?? []) as readonly string[]), ...added])].sort();
  let operands: Keywords | undefined = (rule.operands as Keywords | undefined) ?? HERE;
  for (const word of further.filter((each) => !each.startsWith("-")))
    operands &&= withOperand(operands, word);
  if (operands === undefined) return undefined;
  const comments = { [NOTE]: "Any such operand passes, whatever the program does with it." };
  return {
    command: `${head.join(" ")} ...`,
    ...(flags.length > 0 && { flags }),
    operands,
    ...comments,
  };
}

/** Operands are never left free, or one `rm /tmp/a` would allow `rm /`. */
function withOperand(rule: Keywords, word: string): Keywords | undefined {
  const [paths = rule, sentence] = (rule.any_of ?? []) as readonly Keywords[];
  const isPath = ruleTest(paths)(word) && !/ \S+ \w+$/.test(word);
  if (!isPath && ruleTest(SENTENCE)(word)) return { any_of: [paths, SENTENCE] };
  if (ruleTest(rule)(word)) return rule;
  const learnt = word.startsWith("/") ? withPath({}, word) : undefined;
  if (learnt === undefined) return undefined;
  const under = [...new Set([paths.under, learnt.under].flat() as string[])];
  const wider = { under, except: SECRET_FILES };
  return sentence ? { any_of: [wider, sentence] } : wider;
}

/** A value may follow a flag's name in the same word, as in `-psecret` and `--key=secret`. */
function flagPattern(flag: string, hasOneDashFlags: boolean): string | undefined {
  if (/^-(?:[a-z]{0,3}|-)$/i.test(flag)) return flag;
  const [, name, equals] = /^(--?[a-z]{1,16}(?:-[a-z]{1,16}){0,4})(=|$)/.exec(flag) ?? [];
  if (name !== undefined && (hasOneDashFlags || name.startsWith("--")))
    return equals ? `${name}=**` : name;
  // Letters may be a secret or further flags. `-d**`, for `-depth`, would pass `-delete`.
  const hasValue = /^-[a-z\d]/i.test(flag) && !/^-[a-z]+$/i.test(flag) && !hasOneDashFlags;
  return hasValue ? `${flag.slice(0, 2)}**` : undefined;
}

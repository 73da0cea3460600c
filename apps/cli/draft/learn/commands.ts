// Commands. Only a program, its subcommand, its flags' names and its operands' folders are ever kept.

import { type Keywords, ruleTest } from "#core";
import { SECRET_FILES } from "../secret-files.ts";
import { NOTE } from "../yaml-text.ts";
import { looksSecret } from "./copyable.ts";
import { withPath } from "./paths.ts";

/** The word after one of these is a verb of the program's, and no operand. */
const HAS_SUBCOMMANDS =
  /^(?:git|gh|npm|npx|pnpm|yarn|bun|deno|cargo|go|docker|podman|kubectl|helm|pip3?|uvx?|poetry|dotnet|terraform|aws|gcloud|az|brew|apt|apt-get|systemctl)$/;
/** To grant one of these with any operand would be to grant every command. */
const RUNS_OTHERS =
  /^(?:(?:ba|da|z|k|fi)?sh|pwsh|powershell|cmd|sudo|doas|su|env|xargs|eval|exec|command|nohup|nice|time|timeout|watch|ssh)$/;
const RUNS_CODE = /^(?:python[\d.]*|node|ruby|perl|php)$/;

const HERE = { under: ".", except: SECRET_FILES };
/** Such as a commit's message. With a space before any slash, it is no path from the root. */
const SENTENCE = { like: "* **" };

/** The words that a command is known by, if a rule can be made of them. */
export function headOf([program = "", ...rest]: readonly string[]): string[] | undefined {
  const name = program.slice(program.lastIndexOf("/") + 1);
  if (!/^[\w./+-]+$/.test(program) || program.split("/").some(looksSecret)) return undefined;
  if (RUNS_OTHERS.test(name)) return undefined;
  if (RUNS_CODE.test(name) && rest.some((word) => /^(?:-[cepr]|--eval|--print)/.test(word)))
    return undefined;
  if (!HAS_SUBCOMMANDS.test(name) || rest.every((word) => word.startsWith("-"))) return [program];
  // What follows `run` is what runs, so `npm run build` must not allow `npm run deploy`.
  const verbs = rest.slice(0, /^(?:run|run-script|exec|dlx|x)$/.test(`${rest[0]}`) ? 2 : 1);
  const isVerb = (word: string): boolean =>
    /^[a-z][a-z\d:-]{0,19}$/.test(word) && !looksSecret(word);
  return verbs.every(isVerb) ? [program, ...verbs] : undefined;
}

export function withCommand(
  rule: Keywords,
  head: string[],
  words: readonly string[],
): Keywords | undefined {
  const further = words.slice(head.length);
  if (further.length === 0) return { command: head.join(" ") };
  const added = further.filter((word) => word.startsWith("-")).map(flagPattern);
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
function flagPattern(flag: string): string {
  if (/^-(?:[a-z]{0,2}|-)$/i.test(flag)) return flag;
  const [, name, equals] = /^(--[a-z]{1,16}(?:-[a-z]{1,16}){0,4})(=|$)/.exec(flag) ?? [];
  if (name !== undefined) return equals ? `${name}=**` : name;
  // With `--` alone the pattern would be any long flag, so it is left to fit nothing.
  return /^-[a-z\d]/i.test(flag) ? `${flag.slice(0, 2)}**` : "--";
}

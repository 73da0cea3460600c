// Commands. Only a program, its subcommand and the names of its flags are ever kept of them.

import { type Keywords, ruleTest } from "#core";
import { SECRET_FILES } from "../secret-files.ts";
import { looksSecret } from "./copyable.ts";

/** The word after one of these is a verb of the program's, and no operand. */
const HAS_SUBCOMMANDS =
  /^(?:git|gh|npm|npx|pnpm|yarn|bun|deno|cargo|go|docker|podman|kubectl|helm|pip3?|uvx?|poetry|dotnet|terraform|aws|gcloud|az|brew|apt|apt-get|systemctl)$/;
/** To grant one of these with any operand would be to grant every command. */
const RUNS_OTHERS =
  /^(?:(?:ba|da|z|k|fi)?sh|pwsh|powershell|cmd|sudo|doas|su|env|xargs|eval|exec|command|nohup|nice|time|timeout|watch|ssh)$/;
const RUNS_CODE = /^(?:python[\d.]*|node|ruby|perl|php)$/;

const HERE = { under: ".", except: SECRET_FILES };
const isHere = ruleTest(HERE);

/** The words that a command is known by, if a rule can be made of them. */
export function headOf([program = "", ...rest]: readonly string[]): string[] | undefined {
  const name = program.slice(program.lastIndexOf("/") + 1);
  if (!/^[\w./+-]+$/.test(program) || program.split("/").some(looksSecret)) return undefined;
  if (RUNS_OTHERS.test(name)) return undefined;
  if (RUNS_CODE.test(name) && rest.some((word) => /^(?:-[cepr]|--eval|--print)/.test(word)))
    return undefined;
  if (!HAS_SUBCOMMANDS.test(name) || rest.every((word) => word.startsWith("-"))) return [program];
  const [verb = ""] = rest;
  return /^[a-z][a-z\d-]{0,19}$/.test(verb) && !looksSecret(verb) ? [program, verb] : undefined;
}

export function withCommand(rule: Keywords, head: string[], words: readonly string[]): Keywords {
  const further = words.slice(head.length);
  if (further.length === 0) return { command: head.join(" ") };
  const added = further.filter((word) => word.startsWith("-")).map(flagPattern);
  const flags = [...new Set([...((rule.flags ?? []) as readonly string[]), ...added])].sort();
  const operands = further.filter((word) => !word.startsWith("-"));
  const staysHere = (rule.operands ?? HERE) === HERE && operands.every(isHere);
  return {
    command: `${head.join(" ")} ...`,
    ...(flags.length > 0 && { flags }),
    operands: staysHere ? HERE : {},
  };
}

/** A value may follow a flag's name in the same word, as in `-psecret` and `--key=secret`. */
function flagPattern(flag: string): string {
  if (/^-(?:[a-z]{0,2}|-)$/i.test(flag)) return flag;
  const [, name, equals] = /^(--[a-z]{1,16}(?:-[a-z]{1,16}){0,4})(=|$)/.exec(flag) ?? [];
  if (name !== undefined) return equals ? `${name}=**` : name;
  // With `--` alone the pattern would be any long flag, so it is left to fit nothing.
  return /^-[a-z\d]/i.test(flag) ? `${flag.slice(0, 2)}**` : "--";
}

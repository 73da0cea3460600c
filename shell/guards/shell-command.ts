// A net for well-known dangerous commands. It is no sandbox: a shell can spell anything many ways.

import type * as v from "valibot";
import { resolvePath } from "#core";
import { record } from "../../host/gate/schema.ts";
import { patternList } from "../config/schemas.ts";
import { compilePattern } from "../patterns.ts";
import { missingArgumentFault } from "./classify.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";
import { type ForbiddenPathSettings, isForbidden } from "./paths.ts";

/** A pipe, and whatever may stand between it and a program's name. */
const PIPED_TO = String.raw`(?:[^;\n]*[^|;\n])?\|&?\s*(?:(?:\S*/)?(?:sudo|env|exec|command)\s+(?:(?:-\S+|\w+=\S*)\s+)*)*(?:\S*/)?`;
const SHELL = "(?:ba|z|da|k|fi)?sh";

const DANGERS = Object.entries({
  "a download is run by a shell": String.raw`\b(?:curl|wget)\b${PIPED_TO}${SHELL}(?:$|[\s;&|)])|\b${SHELL}\s+(?:-\w+\s+)*[<$]\(\s*(?:curl|wget)\b`,
  "netcat runs a program": String.raw`(?:^|[\s;&|(/])(?:nc|ncat|netcat)\s(?:[^;|&\n]*\s)?(?:-[a-z]*e|--(?:sh-)?exec)(?:\s|=|/)`,
  "a shell is connected to the network": String.raw`\b${SHELL}\s+-\w*i\b.*/dev/(?:tcp|udp)/`,
  "encoded data is sent to the network": String.raw`\bbase64\b${PIPED_TO}(?:curl|wget|nc|ncat|netcat)\b`,
});

export const ShellCommandSettings = record({ patterns: patternList });

export function shellCommand(
  { patterns }: v.InferOutput<typeof ShellCommandSettings>,
  forbidden: ForbiddenPathSettings,
): ShellGuard {
  function faultOf(written: string): string | undefined {
    const command = unquoted(written);
    if (removesRoot(command)) return "the root directory is removed";
    const danger = DANGERS.find(([, source]) => compilePattern(source).test(command));
    if (danger) return danger[0];
    if (patterns.some((each) => each.test(written) || each.test(command)))
      return "the command matches a pattern of the policy's";
    const operands = wordsOf(withoutProse(written));
    const isSurelyPath = (word: string): boolean => operands.has(word) || /^[/\\~.$]/.test(word);
    return [...wordsOf(written)].some((word) => isForbidden(word, forbidden, isSurelyPath(word)))
      ? "the command names a forbidden path"
      : undefined;
  }

  return guardOf("shell-command", ({ classification }) => {
    const { kind, commands, lacks } = classification;
    if (kind === "shell" && lacks) return missingArgumentFault(classification);
    return commands.length > 0 ? commands.map(faultOf).find(Boolean) : NOT_CONCERNED;
  });
}

/** Quotes and escapes change how a word is written, not what it is. */
function unquoted(written: string): string {
  return written.replace(/\\\r?\n|["'\\]/g, "");
}

/** With their backslashes too, which are separators on Windows. */
function wordsOf(written: string): Set<string> {
  return new Set(`${unquoted(written)} ${written}`.split(/[\s;&|<>()`=@,:"'{}]+/));
}

/** Without quoted sentences and code, and what is only printed. */
function withoutProse(written: string): string {
  return written
    .replace(/'[^']*'|"[^"]*"/g, (quoted) => (/[\s(]/.test(quoted) ? " " : quoted))
    .replace(/(?<=^|[;&|\n] ?)(?:echo|printf) [^;&|<>$`\n]*/g, "");
}

export function removesRoot(commands: string): boolean {
  return commands.split(/[;&|\n()`]/).some((command) => {
    const words = command.split(/\s+/);
    const start = words.findIndex((word) => word === "rm" || word.endsWith("/rm"));
    const operands = start < 0 ? [] : words.slice(start + 1);
    return (
      operands.some((word) => /^(?:-[a-z]*r|--r)/i.test(word)) &&
      operands.some((word) => word.startsWith("/") && ["", "/", "/*/"].includes(resolvePath(word)))
    );
  });
}

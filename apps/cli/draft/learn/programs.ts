// The words that a command is known by. A rule leaves the rest open, so they must say what it does.

import { looksSecret } from "./copyable.ts";

// These are tried on a command's first words, as `lineOf` gives them.

/** The next word is a verb of the program's, or a script's name, and no operand. */
const TAKES_A_VERB =
  /^(?:git|gh|npm|pnpm|yarn|bun|deno|cargo|go|docker|podman|kubectl|helm|pip3?|uv|poetry|dotnet|terraform|aws|gcloud|az|brew|apt|apt-get|systemctl|(?:gh|aws) \S+|(?:gcloud|az)(?: \S+){1,2}|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet) run(?:-script)?|uv (?:pip|tool)|(?:docker|podman) (?:compose|container|image|volume))$/;
/** The further words are a command of their own. */
const LAUNCHES =
  /^(?:npx|bunx|uvx|(?:uv|uv tool|poetry) run|(?:npm|pnpm|yarn|bun) (?:exec|dlx|x)|python[\d.]* -m)$/;
/** To grant one of these with any operand would be to grant every command, or every host. */
const TOO_ABLE =
  /^(?:(?:ba|da|z|k|fi)?sh|busybox|pwsh|powershell|cmd|sudo|doas|su|env|xargs|eval|exec|command|nohup|nice|time|timeout|watch|[gm]?awk|g?sed|ssh|curl|wget|nc|(?:docker|podman|kubectl)(?: \S+)? (?:run|exec))$/;

/** On the whole command: a flag gives the program code, or another command, to run. */
const RUNS_CODE =
  /^(?:python[\d.]*|node|ruby|perl|php)\b.* (?:-[a-z]*[cempr]|--eval|--print)|^find\b.* -(?:exec|ok)/i;

const MOST_WORDS = 8;

/** `undefined` if no rule can be made of the command. */
export function headOf(words: readonly string[], room = MOST_WORDS): string[] | undefined {
  const [program = ""] = words;
  if (!/^[\w./][\w./+-]*$/.test(program) || program.split("/").some(looksSecret)) return undefined;
  for (let length = 1; length <= room; length++) {
    const [head, rest] = [words.slice(0, length), words.slice(length)];
    const line = lineOf(head);
    if (TOO_ABLE.test(line)) return undefined;
    if (LAUNCHES.test(line)) {
      const launched = headOf(rest, room - length);
      return launched && [...head, ...launched];
    }
    if (LAUNCHES.test(`${line} ${rest[0]}`)) continue;
    if (!TAKES_A_VERB.test(line) || rest.every((word) => word.startsWith("-")))
      return RUNS_CODE.test(lineOf(words)) ? undefined : head;
    const [verb = ""] = rest;
    if (!/^[a-z][a-z\d:-]{0,31}$/.test(verb) || looksSecret(verb)) return undefined;
  }
  return undefined;
}

/** `/usr/bin/Git.exe` is `git`. */
export function lineOf([program = "", ...rest]: readonly string[]): string {
  const name = program.slice(program.lastIndexOf("/") + 1).toLowerCase();
  return [name.replace(/\.exe$/, ""), ...rest].join(" ");
}

// Finds the secrets in one text. A mistake here denies nothing, so it takes more for a secret than
// the `secret-leak` guard does.

import { CREDENTIALS } from "../guards/secrets.ts";
import type { Pattern } from "../patterns.ts";

const MARK = "[redacted]";

/** Never longer than the secret, so that a call that fitted its row still does. */
export function maskOf({ length }: string): string {
  return length < MARK.length ? "*".repeat(length) : MARK;
}

/** Gives what is to stand in a secret's place. */
type Hide = (secret: string) => string;

/** How the name of a secret ends. */
const NAME = [
  "pass(?:word|wd|phrase)s?|(?<!by|com|sur)pass|[_;]pwd|secrets?|credentials?",
  "(?:api|secret|access|private|signing|encryption)[_-]?keys?",
  "(?:access|refresh|auth|session|api|bot)[_-]?tokens",
  "token(?<!(?:page|next|pagination|continuation|sync)[_-]?token)",
].join("|");

export const SECRET_KEY = new RegExp(`(?:${NAME}|^tokens|authorization|cookies?)$`, "i");

/** Wherever in a word it starts, and to that word's end. */
const CREDENTIAL = new RegExp(
  `(?:${CREDENTIALS.map(([, { source }]) => source.replaceAll("\\b", "")).join("|")})[\\w+/=.~-]*`,
  "g",
);

const QUOTED = String.raw`\\?".*?(?:[^\\]\\?"(?=[\s,;)\]}])|$)|'.*?(?:'(?=[\s,;)\]}])|$)`;
/** A line, or what is left of the quotation that it stands in. */
const REST_OF_LINE = String.raw`\S.*?(?=["'](?:\s|$)|$)`;

/** What introduces a secret, and how far that secret goes. */
const INTRODUCED = [
  [String.raw`(?:${NAME})\\?["']?[ \t]{0,8}(?::|=[ \t])[ \t]{0,8}`, `${QUOTED}|${REST_OF_LINE}`],
  [String.raw`(?:${NAME})\\?["']?[ \t]{0,8}=`, String.raw`${QUOTED}|\S+`],
  [String.raw`--(?:\w{1,16}-){0,3}(?:${NAME})[ \t]{1,8}(?!-)`, String.raw`${QUOTED}|\S+`],
  [String.raw`\bauthorization: ?(?:basic|bearer|token)[ \t]{1,8}`, String.raw`\S+`],
  [String.raw`\bbearer `, String.raw`[\w+/=.~-]{20}\S*`],
  // A URL's password, unless it is a port with an `@` somewhere in the path.
  [String.raw`://[^\s/:@[]{0,128}:(?!\d{1,5}[/?])`, String.raw`(?:(?!://)[^\s"]){1,256}(?=@)`],
].map(([introduction, secret]) => new RegExp(`(${introduction})(${secret})`, "gim"));

/** Most texts have no secret, and this one search shows it. */
const MAY_INTRODUCE = /pass|pwd|secret|credential|key|token|authorization|bearer|@/i;

export function withoutCredentials(text: string, hide: Hide = maskOf): string {
  return text.replace(CREDENTIAL, hide);
}

export function withoutSecrets(text: string, patterns: readonly Pattern[], hide: Hide): string {
  let rest = text;
  for (const pattern of patterns) rest = withoutMatches(rest, pattern, hide);
  rest = withoutCredentials(rest, hide);
  for (const each of MAY_INTRODUCE.test(rest) ? INTRODUCED : [])
    rest = rest.replace(each, (_, introduction, secret) => introduction + hide(secret));
  return rest;
}

/** A policy's pattern may match only the start of a secret, so the whole line goes. */
function withoutMatches(text: string, pattern: Pattern, hide: Hide): string {
  if (!pattern.test(text)) return text;
  const rest = text.replace(/.+/g, (line) => (pattern.test(line) ? hide(line) : line));
  return pattern.test(rest) ? hide(text) : rest;
}

/** Its headers stay, since they say which files it touches. */
export function withoutPatchLines(patch: string, hide: Hide): string {
  const line = /^((?!--- |\+\+\+ )[-+ !<>]|@@ [^@\n]{0,64}@@)(.+)/gm;
  return patch.replace(line, (_, sign, content) => sign + hide(content));
}

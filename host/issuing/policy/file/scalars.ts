// One value of a policy file. It is what its author typed, or else it is refused.

import type { Scalar } from "yaml";
import { InputError, type Json, parseJson, quoteName, shorten } from "#core";

export const BACKSLASH_IN_DOUBLE_QUOTES =
  "in double quotes \\ starts an escape, such as \\t for a tab; put a Windows path in single quotes, or write each \\ twice";

/** What a value's place says about it. */
export interface Setting {
  /** JSON quotes all text, so what looks like a number is one. So is a `min` or a `max`. */
  readonly isNumberMeant: boolean;
  /** A test's arguments may be whole files, with tabs and line breaks. */
  readonly isInTest: boolean;
}

/** @param written With its quotes. @throws {InputError} */
export function readScalar(
  { type, source }: Scalar.Parsed,
  written: string,
  setting: Setting,
): Json {
  if (type === "QUOTE_DOUBLE" && hasUnmeantEscape(written, setting))
    throw new InputError(BACKSLASH_IN_DOUBLE_QUOTES);
  if (!source.isWellFormed()) throw new InputError("an escape here is half of a surrogate pair");
  if (type !== "PLAIN") return source;
  if (source === "~")
    throw new InputError("YAML reads ~ as null; write '~/' for the home folder, or null for null");
  if (/^(?:null|true|false)$/i.test(source)) return parseJson(source.toLowerCase());
  return looksLikeNumber(source) ? readNumber(source, setting) : source;
}

const WINDOWS_PATH = /(?:^"!?|[ =])(?:[A-Za-z]:|\.\.?|~|%\w+%)\\|^"\\\\[\w?.]/;

function hasUnmeantEscape(written: string, { isInTest }: Setting): boolean {
  // With its first two backslashes read as one, this is no longer a network path.
  if (/^"\\\\[\w.-]+\\/.test(written) && !isInTest) return true;
  const escapes = written.replace(/\\["\\/]|\\u[\da-f]{4}/gi, "");
  if (/\\[0abefvLNP_]/.test(escapes)) return true;
  const path = WINDOWS_PATH.exec(written);
  // Text such as "step a:\n" may look like a path, but not at its start.
  if (path !== null && (path.index === 0 || !isInTest) && /\\\S/.test(escapes)) return true;
  return !isInTest && /\\[nrt][\p{L}\p{N}]/u.test(escapes);
}

/** To some version of YAML, or to a person. */
function looksLikeNumber(text: string): boolean {
  return /^[+-]?(?:(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:e[+-]?\d+)?|0x[\da-f_]+|0[ob][\d_]+|\.inf|\.nan)$/i.test(
    text,
  );
}

function readNumber(text: string, { isNumberMeant }: Setting): Json {
  const isPlain = /^(?!-0$)-?(?:0|[1-9]\d*)(?:\.\d*[1-9])?$/.test(text);
  const isJson = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(text);
  const shown = shorten(text, 40);
  if (!isPlain && !(isJson && isNumberMeant))
    throw new InputError(
      `${shown} could be a number or text; write '${shown}' for the text, or the number in plain decimal, such as 10 or 1.5`,
    );
  const exact = /^-?\d{16,20}$/.test(text) ? parseJson(text) : undefined;
  if (typeof exact === "bigint") return exact;
  const number = Number(text);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER && digitsOf(`${number}`) === digitsOf(text))
    return number || 0;
  throw new InputError(
    `${shown} would lose digits as a number; write '${shown}' for the text, or an integer of at most 64 bits`,
  );
}

function digitsOf(number: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";
}

/** What a word processor puts in place of a character that YAML needs, outside quotes. */
export function lookalikeIn(plain: string): { index: number; fault: string } | undefined {
  if (/^[“”„‘’‚]/.test(plain))
    return { index: 0, fault: "a curly quote is no quote in YAML; write ' or \" in its place" };
  if (/^[–—−•]/.test(plain))
    return {
      index: 0,
      fault: `${quoteName(plain.charAt(0))} is not the - that YAML and options use; write -, or put the text in single quotes`,
    };
  const space = /(?![ \t\n])[\s\u200b\u2060\u00ad\u200e\u200f]/.exec(plain);
  if (space === null) return undefined;
  const fault = `${nameOfCharacter(space[0])} is a no-break or invisible space; write an ordinary one, or take it out`;
  return { index: space.index, fault };
}

export function nameOfCharacter(character: string): string {
  return `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

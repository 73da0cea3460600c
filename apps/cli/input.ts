// Files and flag values. Every error starts with the file or the flag that it is about.

import { createReadStream, readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { InputError, type Json, parseJson, prefixErrors } from "#core";
import { platform } from "#platform";
import {
  encodingOf,
  isInlineKey,
  looksPasted,
  readPublicKeys,
  type Signer,
  signerOf,
} from "../../host/crypto/index.ts";
import { DURATIONS, secondsIn } from "../../host/issuing/index.ts";
import { Misuse } from "./exit.ts";

export { looksPasted };

let hasReadStandardInput = false;

export function nameOf(file: string): string {
  return file === "-" ? "standard input" : file;
}

function open(file: string): Readable {
  if (file !== "-") return createReadStream(file);
  if (hasReadStandardInput) throw new Misuse("only one file can be standard input");
  hasReadStandardInput = true;
  return process.stdin;
}

export function fileError(file: string, error: unknown): Error {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") return notText(file);
  if (errno === undefined) return error as Error;
  if (looksPasted(file))
    return new Misuse(
      "expected the name of a file, or -; keys and tokens are not taken as arguments",
    );
  return new Misuse(`${nameOf(file)}: ${getSystemErrorMap().get(errno)?.[1] ?? code}`);
}

function notText(file: string): Misuse {
  return new Misuse(
    `${nameOf(file)}: it is not UTF-8, or UTF-16 with a byte-order mark; save it as UTF-8`,
  );
}

/** A file's text, piece by piece and without its byte-order mark. Every command reads through it. */
export async function* streamText(file: string): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  let unread = Buffer.alloc(0);
  const decode = (stream: boolean): string => {
    decoder ??= new TextDecoder(encodingOf(unread), { fatal: true });
    const text = decoder.decode(unread, { stream });
    unread = Buffer.alloc(0);
    // No key or JSON has this character, and text in a wider encoding is full of it.
    if (text.includes("\0")) throw notText(file);
    return text;
  };
  try {
    for await (const chunk of open(file)) {
      unread = Buffer.concat([unread, chunk]);
      // A pipe may deliver half of the mark.
      if (unread.length > 1) yield decode(true);
    }
    yield decode(false);
  } catch (error) {
    throw fileError(file, error);
  }
}

export async function readText(file: string): Promise<string> {
  let text = "";
  for await (const piece of streamText(file)) text += piece;
  return text;
}

/** For a file whose name turns up in the middle of synchronous work. */
export function readTextNow(file: string): string {
  try {
    const bytes = readFileSync(file);
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch (error) {
    throw fileError(file, error);
  }
}

/** JSON given in the flag, or as `@file` or `-`. */
export async function readJsonFlag(value: string, flag: string): Promise<Json> {
  const file = value === "-" ? value : /^@(.+)/s.exec(value)?.[1];
  const json = file === undefined ? value : await readText(file);
  return prefixErrors(file === undefined ? `--${flag}` : nameOf(file), () => parseJson(json));
}

/** Public keys given in the flag, or in the file that it names. */
export async function readKeysFlag(values: readonly string[], flag: string): Promise<string[]> {
  const keys: string[] = [];
  for (const value of values) {
    keys.push(
      ...(isInlineKey(value)
        ? readPublicKeys(value, `--${flag}`)
        : readPublicKeys(await readText(value), nameOf(value))),
    );
  }
  return keys;
}

export async function readKeyFile(file: string): Promise<Signer> {
  return await signerOf(platform, await readText(file), nameOf(file));
}

export function parseDuration(text: string, flag: string): number {
  const seconds = secondsIn(text);
  if (seconds === undefined) throw new Misuse(`--${flag} takes a duration such as ${DURATIONS}`);
  return seconds;
}

export function parseCount(text: string, flag: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new Misuse(`--${flag} takes a whole number`);
}

/** A date needs its zone, or one command would give different verdicts on different machines. */
export function parseTime(text: string, flag: string): number {
  const seconds = /^\d{4}-\d\d-\d\dT.*(?:Z|[+-]\d\d:\d\d)$/.test(text)
    ? Date.parse(text) / 1000
    : Number(/^\d+$/.exec(text)?.[0]);
  // `Date` takes 31 February for a day in March.
  const day = /^\d{4}-\d\d-\d\d/.exec(text)?.[0];
  if (seconds >= 0 && (day === undefined || new Date(day).toISOString().startsWith(day)))
    return seconds;
  throw new Misuse(
    `--${flag} takes Unix seconds, or a time with its zone such as 2027-01-31T12:00:00Z`,
  );
}

/** Names the file in whatever `read` finds wrong with it. */
export async function namingFile<T>(file: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw error instanceof InputError ? new Misuse(`${nameOf(file)}: ${error.message}`) : error;
  }
}

// What may be said of the argument that a rule tripped on. Rules take any string with a slash for a
// path and any word with a dot for a host, so it may really be a file's content or a password.

import { type Place, pointerTo, writtenPlace } from "../json/value.ts";
import type { Argument } from "../scope/miss.ts";
import { hostOf } from "../scope/text/host.ts";
import { type KeyRole, roleOf } from "../scope/text/key-roles.ts";
import { climbs } from "../scope/text/parent-segment.ts";
import { LONGEST_SHOWN, mayHoldSecret, shownPlace } from "../scope/text/secrets.ts";
import { startsLikeUrl, trimStart } from "../scope/text/url.ts";
import { shorten } from "../text.ts";
import type { Constraint } from "../token/format.ts";

/** What a rule takes strings for. */
export type Reading = "path" | "host";

export interface ArgumentDescription {
  readonly pointer: string;
  /** The path or the host, when the string plainly is one. */
  readonly read: string | undefined;
  /** Whether the rule took it for a path or a host, and it may well be neither. */
  readonly isGuess: boolean;
}

export function readingOf({ type }: Constraint): Reading | undefined {
  if (type === "path_prefix") return "path";
  return type === "domain_exact" || type === "domain_glob" ? "host" : undefined;
}

export function describeArgument(
  { place, text, isKey }: Argument,
  reading: Reading | undefined,
): ArgumentDescription {
  const pointer = shorten(pointerTo(shownPlace(place), 128), LONGEST_SHOWN);
  if (text === undefined || reading === undefined)
    return { pointer, read: undefined, isGuess: false };
  const role = isKey ? undefined : roleAt(place);
  const read = reading === "path" ? shownPath(text, role) : shownHost(text, role);
  return { pointer, read, isGuess: !isLikely(reading, text, role) };
}

export function nameOf(place: Place): string {
  return JSON.stringify(shorten(writtenPlace(shownPlace(place)), 128));
}

const ROOTED_PATH =
  /^(?:~|\.\.?|[A-Za-z]:|file:\/*)?[/\\](?:[a-z.]{1,12}|Users|Windows)(?:[/\\][\w.-]*)*$|^(?:~|\.\.)$/;

/** Likely enough to be named first, and that no hint should offer to stop checking it. */
export function isLikely(reading: Reading, text: string, role: KeyRole): boolean {
  // `domain: "finance"` is no host.
  if (role === reading) return role === "path" || !/^(?!localhost$)[a-z -]*$/i.test(text);
  const start = trimStart(text).slice(0, LONGEST_SHOWN);
  const isOneWord = !/\s/.test(start.trimEnd());
  if (reading === "host") return isOneWord && (startsLikeUrl(start) || /:\d+$/.test(start));
  // `source: "web"` and `destination: "Paris"` are not files, and nor is source code.
  if (role === "addedPath" && /[./\\~]/.test(start) && (isOneWord || !/[\n=;{*]/.test(start)))
    return true;
  return isOneWord && (ROOTED_PATH.test(start) || climbs(start));
}

/** Under any key, these are paths. `/reset/…` could be the secret part of a link. */
const SYSTEM_PATH =
  /^(?:(?:~|\.\.?|[A-Za-z]:|[/\\](?:bin|dev|etc|home|mnt|opt|proc|root|srv|sys|tmp|usr|var|Users|Windows))(?:[/\\][\w.-]*)*)$/;
const ANCHORED_PATH = /^(?:~|\.\.?|[A-Za-z]:|\\)?(?:[/\\](?! )[\p{L}\p{M}\p{N}_ .%@+()-]*)+$/u;
const FILE_NAME = /^(?:[\w-]+[/\\])*[\w-]*\.[a-z][a-z\d]{0,4}$/;

function shownPath(text: string, role: KeyRole): string | undefined {
  const isPathKey = role === "path" || role === "addedPath";
  if (text.includes("://")) return isPathKey ? originOf(text) : undefined;
  // A scheme, as in `data:`, or a label, as in `password: `.
  if (mayHoldSecret(text) || /^\s*[\w+.-]{2,}:/.test(text)) return undefined;
  if (role === "path") return text.replace(/\?.*/s, "?…");
  const isPlain =
    SYSTEM_PATH.test(text) || (isPathKey && (ANCHORED_PATH.test(text) || FILE_NAME.test(text)));
  return isPlain ? text : undefined;
}

function shownHost(text: string, role: KeyRole): string | undefined {
  const isClear = text.includes("://")
    ? originOf(text) !== undefined && (role === "host" || !/\s/.test(text))
    : role === "host" && !mayHoldSecret(text) && /^(?:[\w.-]+@)?[\w.-]+(?:[:/][^@]*)?$/.test(text);
  return isClear ? hostOf(text)?.slice(0, LONGEST_SHOWN) : undefined;
}

/**
 * A URL's scheme and host. A later `@` leaves them unclear: a password with a slash in it makes the
 * user's name look like the host.
 */
function originOf(url: string): string | undefined {
  const parts = /^([a-z][a-z\d+.-]*:\/\/)(?:[\w.~%:+-]*@)?([\w.-]+)(?::\d+)?(?:[/?#]|$)/i.exec(url);
  if (parts === null || url.includes("@", parts[0].length)) return undefined;
  return shorten(`${parts[1]}${parts[2]}`, LONGEST_SHOWN);
}

function roleAt(place: Place): KeyRole {
  if (place === undefined) return undefined;
  return typeof place.name === "string" ? roleOf(place.name) : roleAt(place.parent);
}

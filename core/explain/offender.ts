// What may be said of the argument that a rule tripped on. Rules take any string with a slash for a
// path and any word with a dot for a host, so it may really be a file's content or a password.

import { type Place, pointerTo } from "../json/value.ts";
import { type KeyRole, roleOf } from "../scope/key-roles.ts";
import type { GrantRejection } from "../scope/match.ts";
import { climbsDirectories } from "../scope/paths.ts";
import { startsLikeUrl } from "../scope/url-text.ts";
import { shorten } from "../text.ts";

export interface Offender {
  readonly pointer: string;
  /** The path or the host, when the string plainly is one. */
  readonly read: string | undefined;
  /** The top-level argument, when the string may well be neither. */
  readonly misreadArgument: string | undefined;
}

export type OffenderOf = (rejection: GrantRejection) => Offender | undefined;

/** Enough of a string to tell what it is. */
const START = 512;

const ORDINARY_PATH =
  /^(?:~|\.\.?|[A-Za-z]:|file:\/*)?[/\\](?:[a-z.]{1,12}|Users|Windows)(?:[/\\][\w.-]*)*$|^(?:~|\.\.)$/;

export function offendersIn(args: unknown): OffenderOf {
  // Many grants trip on one argument, and its pointer may be long.
  const pointers = new Map<Place, string>();
  return ({ constraint, miss: { at } }) => {
    if (at === undefined) return undefined;
    const pointer = pointers.get(at.place) ?? shorten(pointerTo(at.place, 128), START);
    pointers.set(at.place, pointer);
    const type = constraint?.type ?? "";
    if (!/^(?:path|domain)_/.test(type))
      return { pointer, read: undefined, misreadArgument: undefined };

    const text = String(type === "path_prefix" ? at.read : valueAt(args, at.place)).slice(0, START);
    const { isPlain, isLikely } = (type === "path_prefix" ? judgePath : judgeHost)(
      text,
      roleAt(at.place),
    );
    return {
      pointer,
      read:
        isPlain && at.read !== undefined ? withoutCredentials(shorten(at.read, START)) : undefined,
      misreadArgument: isLikely ? undefined : topLevelName(at.place),
    };
  };
}

interface Judgement {
  /** Sure enough to show it. */
  readonly isPlain: boolean;
  /** Likely enough that no hint should offer to stop checking it. */
  readonly isLikely: boolean;
}

function judgePath(text: string, role: KeyRole): Judgement {
  // `source: "web"` and `destination: "Paris"` are not files.
  const isPlain =
    role === "path" || (role === "addedPath" && /[./\\~]/.test(text)) || ORDINARY_PATH.test(text);
  return { isPlain, isLikely: isPlain || (climbsDirectories(text) && !/\s/.test(text)) };
}

function judgeHost(text: string, role: KeyRole): Judgement {
  const isPlain = role === "host" || (startsLikeUrl(text) && !/\s/.test(text));
  return { isPlain, isLikely: isPlain || /^\S+:\d+$/.test(text) };
}

/** A URL given as a path may have a password before its host, or a key in its query. */
function withoutCredentials(path: string): string {
  return path.replace(/\?.*/s, "?…").replace(/\/\/[^/]*@/, "//…@");
}

function roleAt(place: Place): KeyRole {
  if (place === undefined) return undefined;
  return typeof place.name === "string" ? roleOf(place.name.slice(0, START)) : roleAt(place.parent);
}

function valueAt(root: unknown, place: Place): unknown {
  return place === undefined
    ? root
    : (valueAt(root, place.parent) as Record<string, unknown> | undefined)?.[place.name];
}

function topLevelName(place: Place): string | undefined {
  if (place?.parent !== undefined) return topLevelName(place.parent);
  return typeof place?.name === "string" ? place.name : undefined;
}

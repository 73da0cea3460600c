// A path template, segment by segment, and which segments can stand for the same text.

import { unescape as decodeEscapes } from "node:querystring";
import { ROUTE_PATH } from "../../../../host/kernel/index.ts";

export interface Segment {
  readonly written: string;
  /** Those of its parameters. A fixed word has none. */
  readonly names: readonly string[];
  /** The text around the parameters, decoded: `{name}.json` has `""` and `".json"`. */
  readonly pieces: readonly string[];
  /** The pieces in lower case, since many servers ignore case. */
  readonly folded: readonly string[];
}

/** Stands for a parameter's value. The gate refuses it in a path. */
export const VALUE = "\0";

/** Spare slashes make no segment, since many servers ignore those too. */
export function segmentsOf(path: string): Segment[] {
  return path
    .split("/")
    .filter((written) => written !== "")
    .map((written) => {
      // Documents that are made from a router's own paths sometimes have its `:name`.
      const parts = written.replace(/^:(\w+)$/, "{$1}").split(/\{([^{}]*)\}/);
      const names = parts.filter((_, at) => at % 2 === 1);
      const pieces = parts
        .filter((part, at) => at % 2 === 0 && (part !== "" || at === 0 || at === parts.length - 1))
        .map((piece) => decodeEscapes(piece).replaceAll(VALUE, "%00"));
      return { written, names, pieces, folded: pieces.map((piece) => piece.toLowerCase()) };
    });
}

export function isWord({ names }: Segment): boolean {
  return names.length === 0;
}

/** One that is a parameter and nothing else. */
export function takesAnything(segment: Segment): boolean {
  return !isWord(segment) && segment.pieces.every((piece) => piece === "");
}

/**
 * Whether a route can have it. `{name}.json` can be a parameter with a rule. `{name}:cancel` cannot,
 * because the gate would send its colon on as `%3A`.
 */
export function isRoutable(segment: Segment): boolean {
  return isWord(segment)
    ? ROUTE_PATH.test(`/${segment.written}`) && !/^\.\.?$/.test(segment.written)
    : segment.pieces.every((piece) => /^[\w.~-]*$/.test(piece));
}

/** It is the same for segments that stand for the same texts. */
export function templateKey({ folded }: Segment): string {
  return folded.join(VALUE);
}

/** It is the same for segments that a route cannot tell apart. */
export function routeKey(segment: Segment): string {
  return isWord(segment) ? templateKey(segment) : VALUE;
}

/** It is the same for operations that would have the same route. */
export function routeKeyOf(method: string, segments: readonly Segment[]): string {
  return JSON.stringify([method, segments.map(routeKey)]);
}

/** Whether every text that fits `narrow` fits `wide`. */
export function covers(wide: Segment, narrow: Segment): boolean {
  const text = templateKey(narrow);
  const [first = "", ...rest] = wide.folded;
  if (isWord(wide)) return text === first;
  if (!text.startsWith(first)) return false;
  const last = rest.pop() ?? "";
  let end = first.length;
  for (const piece of rest) {
    const at = text.indexOf(piece, end);
    if (at < 0) return false;
    end = at + piece.length;
  }
  return text.slice(end).endsWith(last);
}

/** Whether some text fits both. */
export function overlap(one: Segment, other: Segment): boolean {
  if (isWord(one) || isWord(other)) return covers(one, other) || covers(other, one);
  const agree = (at: number, how: "startsWith" | "endsWith"): boolean => {
    const [left = "", right = ""] = [one.folded.at(at), other.folded.at(at)];
    return left[how](right) || right[how](left);
  };
  return agree(0, "startsWith") && agree(-1, "endsWith");
}

/** For `like` and `not_like`, which trims the value. */
export function patternOf({ pieces }: Segment): string {
  const escaped = pieces.map((piece) => piece.toWellFormed().replace(/[\\*?|{}[\]^$]/g, "\\$&"));
  const pattern = escaped.join("*").trim();
  // A policy takes `a,b` for a slip, and asks for a star in place of the comma.
  return /\w/.test(pattern) ? pattern.replaceAll(",", "*") : pattern;
}

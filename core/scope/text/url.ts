// How the URL standard, and so the tool that is called, would read the start of a string.

import { inPieces } from "../../text.ts";

// One scheme may wrap another, as in `jdbc:mysql://`.
const URL_START = String.raw`[a-z][a-z\d+.:-]*:[/\\]{2}|[/\\]{2}(?! )|(?:https?|wss?|ftp|file):`;
// After two separators, a space can be the start of a user name.
const STARTS_LIKE_URL = /* @__PURE__ */ new RegExp(
  String.raw`^(?:${URL_START}|[/\\]{2}[^/?#@]*@)`,
  "i",
);
const GOES_ON_TO_URL = /* @__PURE__ */ new RegExp(
  String.raw`[\s,](?:${URL_START}|[/\\]{2}[^/\\?#@]*@)`,
  "i",
);

/** Drops all that a URL parser, or the `trim` of any language, drops from the start. */
export function trimStart(text: string): string {
  return text.replace(/^[\0- \x85\s]+/, "");
}

/** A tool may trim the string, and its URL parser then drops every tab and newline. */
export function asUrlParserSees(text: string): string {
  // Most URLs have nothing to drop, and are then not copied.
  return /^[^!-~]|[\t\n\r]/.test(text) ? withoutTabsAndNewlines(trimStart(text)) : text;
}

export function withoutTabsAndNewlines(text: string): string {
  return inPieces(text, (piece) => piece.replace(/[\t\n\r]+/g, ""));
}

/** `// a comment` does not. */
export function startsLikeUrl(text: string): boolean {
  // Prose is told by its first word, without a copy of all of it.
  const mayBe = /^[\0- \x85\s]*(?:[/\\]|[a-z][a-z\d+.\t\n\r-]*:)/i.test(text);
  return mayBe && STARTS_LIKE_URL.test(asUrlParserSees(text));
}

export function isFileUrl(text: string): boolean {
  // Most long text has no colon, and is then not copied.
  return text.includes(":") && /^file:/i.test(asUrlParserSees(text));
}

export function goesOnToUrl(text: string): boolean {
  return GOES_ON_TO_URL.test(text);
}

export function hasControlCharacter(text: string): boolean {
  return /[\0-\x1f\x7f-\x9f]/.test(text);
}

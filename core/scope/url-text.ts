// How the URL standard, and so the tool that is called, would read the start of a string.

const URL_START = String.raw`(?:[a-z][a-z\d+.-]*:[/\\]{2}|[/\\]{2}(?! )|(?:https?|wss?|ftp|file):)`;
const STARTS_LIKE_URL = /* @__PURE__ */ new RegExp(`^${URL_START}`, "i");
const GOES_ON_TO_URL = /* @__PURE__ */ new RegExp(String.raw`[\s,]${URL_START}`, "i");

/** A URL parser first drops leading spaces and controls, and every tab and newline. */
export function asUrlParserSees(text: string): string {
  return /^[\0- ]|[\t\n\r]/.test(text) ? text.replace(/^[\0- ]+|[\t\n\r]+/g, "") : text;
}

/** `// a comment` does not. */
export function startsLikeUrl(text: string): boolean {
  return STARTS_LIKE_URL.test(asUrlParserSees(text));
}

export function isFileUrl(text: string): boolean {
  return text.includes(":") && /^file:/i.test(asUrlParserSees(text));
}

export function goesOnToUrl(text: string): boolean {
  return GOES_ON_TO_URL.test(text);
}

export function hasControlCharacter(text: string): boolean {
  return /[\0-\x1f\x7f-\x9f]/.test(text);
}

// Reading a host out of a string.

import { trimDots, trimWhitespace } from "../../text.ts";
import type { Cause } from "../miss.ts";
import type { KeyRole } from "./key-roles.ts";
import {
  asUrlParserSees,
  goesOnToUrl,
  hasControlCharacter,
  startsLikeUrl,
  trimStart,
} from "./url.ts";

/** What stands between the first `://`, if any, and the path: user, host and port. */
function authorityOf(text: string): string {
  const separator = text.indexOf("://");
  const rest = separator < 0 ? text : text.slice(separator + 3);
  const end = rest.search(/[/?#]/);
  return end < 0 ? rest : rest.slice(0, end);
}

/** The host that Chio reads from a string, whatever its key. `report.txt` and `1.5` are hosts. */
export function hostOf(text: string): string | undefined {
  const authority = authorityOf(trimWhitespace(text));
  const start = authority.lastIndexOf("@") + 1;
  const colon = authority.indexOf(":", start);
  const name = trimDots(
    trimWhitespace(trimDots(authority.slice(start, colon < 0 ? undefined : colon))),
  );
  if (!/^[a-z\d.-]+$/i.test(name)) return undefined;
  const host = name.toLowerCase();
  return host === "localhost" || host.includes(".") ? host : undefined;
}

/** Whether a tool would take this string for an address, so that it may not go unchecked. */
export function mustGiveHost(text: string, role: KeyRole): boolean {
  if (startsLikeUrl(text)) return true;
  if (role === "host") return !/^\/(?![/\\])/.test(asUrlParserSees(text)) || goesOnToUrl(text);
  // JavaScript's `trim` drops U+FEFF, and Chio's does not.
  return text.includes("\ufeff") && hostOf(trimStart(text).trimEnd()) !== undefined;
}

/** Why a tool could read another host than Chio does from a string that gives one. */
export function hostHazardOf(text: string): Cause | undefined {
  if (hasControlCharacter(text)) return "control_character";
  const isPlain =
    startsLikeUrl(text) || text.includes("://")
      ? /^[a-z][a-z\d+.-]*:\/\/(?!\.)[a-z\d.-]+(?<!\.\.)(?::\d*)?(?:[/?#]| *$)/i.test(text)
      : isPlainAddress(authorityOf(text.trimEnd()));
  if (!isPlain) return "ambiguous_host";
  return goesOnToUrl(text) ? "second_url" : undefined;
}

/** `host`, `host:port`, `user@host`, `user@host:repository` or `host: prose`, but not a list. */
function isPlainAddress(authority: string): boolean {
  const at = authority.lastIndexOf("@");
  const prose = authority.indexOf(": ", at);
  const address = prose < 0 ? authority : authority.slice(0, prose);
  return !/[\s\\,]/.test(address) && authority.indexOf("@") === at;
}

// An upstream's URL. No client may replace its query, which is where some platforms want a key.

import { expected, type Place, quoteName } from "#core";
import { foldQueryName } from "../duplicate-names.ts";
import { RequestError } from "../request-error.ts";
import type { Pairs } from "./query.ts";

export interface UpstreamUrl {
  /** The origin and the path, with no slash at its end. */
  readonly base: string;
  /** Without its `?`. */
  readonly query: string;
  readonly host: string;
  readonly hostname: string;
  readonly path: string;
  /** The query's names, as `foldQueryName` gives them. */
  readonly names: ReadonlySet<string>;
}

/** @param otherwise What else the option could have been. */
export function readUrl(value: unknown, place: Place, otherwise: string): UpstreamUrl {
  const text = String(value);
  if (!/^https?:\/\/[^/?#@]+([/?][^#]*)?$/.test(text) || !URL.canParse(text))
    return expected(`${otherwise}, or an HTTP URL with no credentials or fragment`, value, place);
  const { origin, host, hostname, pathname, search, searchParams } = new URL(text);
  const path = pathname.replace(/\/$/, "");
  const names = new Set([...searchParams.keys()].map(foldQueryName));
  return { base: origin + path, query: search.slice(1), host, hostname, path, names };
}

/** Either the client's value would replace ours, or the tool would not get what was checked. */
export function refuseFixedNames(url: UpstreamUrl | undefined, query: Pairs): void {
  const [name] = query.find(([name]) => url?.names.has(foldQueryName(name))) ?? [];
  if (name !== undefined)
    throw new RequestError(400, "invalid_name", `${quoteName(name)} is set by the gate`);
}

// An upstream's URL. No client may replace its query, which is where some platforms want a key.

import { quoteName } from "#core";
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

export function isHttpUrl(value: unknown): boolean {
  const text = String(value);
  return /^https?:\/\/[^/?#@]+([/?][^#]*)?$/.test(text) && URL.canParse(text);
}

export function readUrl(url: string | URL): UpstreamUrl {
  const { origin, host, hostname, pathname, search, searchParams } = new URL(url);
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

// Keeps a URL upstream's address and query out of the headers that a client is sent.

import { foldQueryName } from "../duplicate-names.ts";
import type { ReplyHeaders } from "./reply-headers.ts";
import type { UpstreamUrl } from "./upstream-url.ts";

/**
 * Makes the upstream's own URLs paths on the gate, and drops a header where that cannot be done.
 *
 * @returns Whether the body may pass. Servers write the address into a redirect's body too.
 */
export function hideUpstream(
  { status, headers }: { readonly status: number; readonly headers: ReplyHeaders },
  url: UpstreamUrl,
  requested: string,
): boolean {
  const isRedirect = status >= 301 && status <= 308 && headers.get("location") !== null;
  const onGate = (reference: string): string | undefined => asOnGate(reference, url, requested);
  const shownAs = (name: string, value: string): string | undefined => {
    if (/(^|-)location$/.test(name)) return onGate(value);
    if (name === "link") return linksOnGate(value, onGate);
    if (name === "set-cookie") return cookieOnGate(value, url);
    const namesIt = /^(refresh|www-authenticate)$/.test(name) && value.includes(`//${url.host}`);
    return namesIt ? undefined : value;
  };
  // Each cookie is an entry of its own, so all are taken out before any is put back.
  const given = [...headers];
  for (const [name] of given) headers.delete(name);
  for (const [name, value] of given) {
    const shown = shownAs(name, value);
    if (shown !== undefined) headers.append(name, withoutQuery(shown, url));
  }
  if (isRedirect) for (const name of ["content-length", "content-type"]) headers.delete(name);
  return !isRedirect;
}

/** A server may repeat the URL that it was asked for inside another, as the place to return to. */
function withoutQuery(value: string, { query }: UpstreamUrl): string {
  let rest = value;
  for (const pair of query.match(/[^&=]+=[^&]+/g) ?? []) {
    const once = encodeURIComponent(pair);
    for (const spelling of [pair, once, encodeURIComponent(once)]) {
      // Only where it starts a pair: `v=1` is also the end of `prev=1`.
      rest = rest.replaceAll(spelling, (found, at: number, text: string) =>
        /([?&]|%(25)?(3f|26))$/i.test(text.slice(Math.max(at - 5, 0), at)) ? "" : found,
      );
    }
  }
  return rest;
}

/** A browser would refuse a cookie for the upstream's host, and never send one for its path. */
function cookieOnGate(cookie: string, { hostname, path }: UpstreamUrl): string {
  const [pair, ...attributes] = cookie.split(";");
  const shown = attributes.flatMap((attribute) => {
    const [, name = "", value = ""] = /^\s*(domain|path)=\s*(\S*)/i.exec(attribute) ?? [];
    if (/domain/i.test(name) && value.replace(/^\./, "").toLowerCase() === hostname) return [];
    const isUnder = /path/i.test(name) && `${value}/`.startsWith(`${path}/`);
    return isUnder ? [` Path=${value.slice(path.length) || "/"}`] : [attribute];
  });
  return [pair, ...shown].join(";");
}

function linksOnGate(
  value: string,
  onGate: (reference: string) => string | undefined,
): string | undefined {
  const links = value.split(/,\s*(?=<)/).flatMap((link) => {
    const [, reference = "", parameters] = /^\s*<([^>]*)>(.*)$/s.exec(link) ?? [];
    const shown = parameters === undefined ? undefined : onGate(reference);
    return shown === undefined ? [] : [`<${shown}>${parameters}`];
  });
  return links.join(", ") || undefined;
}

/** `undefined` for a URL of the upstream's that no path on the gate leads to. */
function asOnGate(reference: string, upstream: UpstreamUrl, requested: string): string | undefined {
  if (!URL.canParse(reference, requested)) return undefined;
  const { host, pathname, search, hash } = new URL(reference, requested);
  // Behind a proxy of its own, a server may write another scheme for itself, and no port.
  if (host !== upstream.host && host !== upstream.hostname) return reference;
  if (!`${pathname}/`.startsWith(`${upstream.path}/`)) return undefined;
  const path = pathname.slice(upstream.path.length) || "/";
  // A client would take what follows two slashes for a host.
  if (path.startsWith("//")) return undefined;
  const isOurs = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((name) => upstream.names.has(foldQueryName(name)));
  const query = search
    .slice(1)
    .split("&")
    .filter((pair) => !isOurs(pair))
    .join("&");
  return path + (query && `?${query}`) + hash;
}

// URLs, hosts and recipients. Only a scheme, a host and a port are ever kept of them.

import type { Keywords } from "#core";
import { looksSecret } from "./copyable.ts";

type Keyword = "url" | "host" | "email";

/** Each finds the patterns for a value, with the host as its last group. */
const PATTERNS_IN: Readonly<Record<Keyword, RegExp>> = {
  url: /^[a-z][a-z\d+.-]{0,15}:\/\/([^/?#@*\\]+)(?=[/?#]|$)/gi,
  host: /^([^/*]+)$/g,
  email: /@([^\s@<>,;*]+)/g,
};

export function withAddress(keyword: Keyword, rule: Keywords, text: string): Keywords | undefined {
  const found = [...text.matchAll(PATTERNS_IN[keyword])];
  if (found.some(([, host = ""]) => host.split(".").some(looksSecret))) return undefined;
  const added = found.map(([whole]) => (keyword === "email" ? `*${whole}` : whole).toLowerCase());
  const known = (rule[keyword] ?? []) as readonly string[];
  return { [keyword]: [...new Set([...known, ...added])].sort() };
}

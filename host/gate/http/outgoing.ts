// The request that the tool gets. It is built from what was checked, never copied from the client's.

import { asEscapes } from "../../kernel/display-text.ts";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Payload } from "./content.ts";
import { holdsToken, TOKEN_HEADER } from "./headers.ts";

/** It refers to none of the parsed values, so that they are freed while the tool works. */
export interface Outgoing {
  readonly path: string;
  /** Without its `?`. */
  readonly query?: string;
  readonly content: Payload | undefined;
  /** Unset for an MCP message that is no call. */
  readonly verdict?: WireVerdict | undefined;
  /** They take the place of the client's. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Names of the client's headers that must not pass, beside those that never do. */
  readonly withheld?: RegExp | undefined;
  /** At a gate with an exchange: whether a header's value has a JWT that was meant for the gate. */
  readonly holdsLogin?: (value: string) => boolean;
}

/** By lower-case name. A `Map` is one, and so are the headers of `fetch`. */
export interface HeaderList {
  has(name: string): boolean;
  forEach(visit: (value: string, name: string) => void): void;
}

/** Ours, which a client must not forge, and those that have a server route another request. */
const MISLEADING =
  /^x-((chio|capgate)-|http-method|method-override|(envoy-)?(original|rewrite|forwarded|replaced)-(method|ur[il]|prefix|path))/;

/** About this hop, or about bytes that are written afresh. */
const OF_THIS_HOP =
  /^(host|connection|keep-alive|te|trailer|upgrade|expect|proxy(-.*)?|transfer-encoding|content-(length|type|encoding))$/;

/** The headers that the tool gets: ours, and those of the client's that cannot mislead it. */
export function outgoingHeaders(
  client: HeaderList,
  outgoing: Omit<Outgoing, "path">,
): [name: string, value: string][] {
  const { content, verdict } = outgoing;
  const own: Record<string, string> = { ...outgoing.headers };
  if (content) own["content-type"] = content.type;
  if (verdict) own["x-capgate-verdict"] = verdictHeader(verdict);
  const headers = Object.entries(own);
  const cameAsBearer = !client.has(TOKEN_HEADER);
  client.forEach((value, name) => {
    const isReplaced = Object.hasOwn(own, name) || OF_THIS_HOP.test(asCgiReads(name));
    if (!isReplaced && !isWithheld(outgoing, cameAsBearer, name, value))
      headers.push([name, value]);
  });
  return headers;
}

/** Whether a header of the client's could mislead the tool, or give it a token. */
export function isWithheld(
  { withheld, holdsLogin }: Pick<Outgoing, "withheld" | "holdsLogin">,
  cameAsBearer: boolean,
  name: string,
  value: string,
): boolean {
  // It is then the token itself, and decoding a large one would cost ten times its check.
  if (name === "authorization" && cameAsBearer) return true;
  return (
    isMisleading(name) ||
    withheld?.test(name) === true ||
    holdsLogin?.(value) === true ||
    holdsToken(name, value)
  );
}

export function isMisleading(name: string): boolean {
  return name.startsWith("x") && MISLEADING.test(asCgiReads(name));
}

/** To CGI, and all that descends from it, `_` and `-` are one character. */
function asCgiReads(name: string): string {
  return name.replace(/[_.]/g, "-");
}

/** JSON in ASCII, which every server reads alike. */
function verdictHeader(verdict: WireVerdict): string {
  return JSON.stringify(verdict).replace(/[^ -~]/g, asEscapes);
}

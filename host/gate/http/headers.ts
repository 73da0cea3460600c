// Where a token, and what goes with it, is found among the headers.

import { decodeUtf8 } from "../../crypto/bytes.ts";
import { toJsonText } from "../../kernel/token-text.ts";
import type { Claims } from "../caller.ts";

/** Gives a request header's value by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

export const TOKEN_HEADER = "x-chio-capability";
const PARENT_HEADER = "x-chio-parent-capability";
export const AGENT_HEADER = "x-chio-agent";

/** A token never travels in a URL, which servers and browsers log. */
export function tokenInHeaders(header: HeaderReader): string | undefined {
  return asUtf8(header(TOKEN_HEADER) ?? bearerIn(header("authorization") ?? ""));
}

/** A bearer JWT, unless a token comes beside it. No token has a dot outside its JSON. */
export function jwtInHeaders(header: HeaderReader): string | undefined {
  const bearer = cameAsBearer(header) ? bearerIn(header("authorization") ?? "") : undefined;
  return bearer !== undefined && /^[\w-]+\./.test(bearer) ? bearer : undefined;
}

export function cameAsBearer(header: HeaderReader): boolean {
  return typeof header(TOKEN_HEADER) !== "string";
}

export function parentInHeaders(header: HeaderReader): string | undefined {
  return asUtf8(header(PARENT_HEADER) ?? undefined);
}

export function claimsInHeaders(header: HeaderReader): Claims {
  return {
    agent_id: header(AGENT_HEADER) ?? undefined,
    parent: parentInHeaders(header),
    request_id: header("idempotency-key") ?? undefined,
  };
}

function bearerIn(authorization: string): string | undefined {
  const scheme = /^bearer +(?=.)/is.exec(authorization)?.[0];
  return scheme && authorization.slice(scheme.length);
}

/** A token is UTF-8. workerd reads a header so, but Node, Deno and Bun read it as Latin-1. */
function asUtf8(value: string | undefined): string | undefined {
  // Base64 has nothing to mend, and the search would cost a fifth of the token's check.
  if (value === undefined || value.startsWith("ey")) return value;
  if (!/[\x80-\xff]/.test(value) || /[^\0-\xff]/.test(value)) return value;
  try {
    return decodeUtf8(Uint8Array.from(value, (char) => char.charCodeAt(0)));
  } catch {
    return value;
  }
}

/** `Authorization` may instead hold a credential of the application's own. */
export function holdsToken(name: string, value: string): boolean {
  if (name !== "authorization") return name === TOKEN_HEADER || name === PARENT_HEADER;
  // Under any scheme, and in a list, which a repeated header makes. No token is as short as 64.
  const words = value.match(/[\w+/-]{64,}/g) ?? [];
  return value.includes('"signature"') || [bearerIn(value) ?? "", ...words].some(isToken);
}

function isToken(text: string): boolean {
  try {
    return toJsonText(text).includes('"signature"');
  } catch {
    return false;
  }
}

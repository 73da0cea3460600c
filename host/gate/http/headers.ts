import { decodeUtf8 } from "../../crypto/bytes.ts";
import type { Call } from "../../kernel/call.ts";
import { asEscapes } from "../../kernel/readable.ts";
import { toJsonText } from "../../kernel/token-text.ts";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";

/** Gives a request header's value by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

export const TOKEN_HEADER = "x-chio-capability";
const PARENT_HEADER = "x-chio-parent-capability";
export const AGENT_HEADER = "x-chio-agent";
export const VERDICT_HEADER = "x-capgate-verdict";
export const DIAGNOSTIC_HEADER = "x-capgate-diagnostic";

/** A token never travels in a URL, which servers and browsers log. */
export function tokenInHeaders(header: HeaderReader): string | undefined {
  return asUtf8(header(TOKEN_HEADER) ?? bearerIn(header("authorization") ?? ""));
}

export function parentInHeaders(header: HeaderReader): string | undefined {
  return asUtf8(header(PARENT_HEADER) ?? undefined);
}

/** The members of a call that travel in headers. */
export function callerInHeaders(
  header: HeaderReader,
): Pick<Call, "agent_id" | "parent" | "request_id"> {
  return {
    agent_id: header(AGENT_HEADER) ?? undefined,
    parent: parentInHeaders(header),
    request_id: header("idempotency-key") ?? undefined,
  };
}

function bearerIn(authorization: string): string | undefined {
  return /^bearer +(.+)$/is.exec(authorization)?.[1];
}

/** A token is UTF-8. workerd reads a header so, but Node, Deno and Bun read it as Latin-1. */
function asUtf8(value: string | undefined): string | undefined {
  if (value === undefined || !/[\x80-\xff]/.test(value) || /[^\0-\xff]/.test(value)) return value;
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

const NOT_FORWARDED = [
  // Ours, which a client must not forge.
  /^x-(chio|capgate)-/,
  // They would have a server route another request than the one that was checked.
  /^x-(http-method|method-override|(envoy-)?(original|rewrite|forwarded|replaced)-(method|ur[il]|prefix|path))/,
  // About this hop, or about bytes that are written afresh.
  /^(host|connection|keep-alive|te|trailer|upgrade|expect|proxy(-.*)?)$/,
  /^(transfer-encoding|content-(length|type|encoding))$/,
];

/** Whether a client's header, named in lower case, may reach the tool. */
export function isForwarded(name: string, value: string): boolean {
  // To CGI, and all that descends from it, `_` and `-` are one character.
  const spelt = name.replace(/[_.]/g, "-");
  return !holdsToken(name, value) && !NOT_FORWARDED.some((pattern) => pattern.test(spelt));
}

/** JSON in ASCII, which every server reads alike. */
export function verdictHeader(verdict: WireVerdict): string {
  return JSON.stringify(verdict).replace(/[^ -~]/g, asEscapes);
}

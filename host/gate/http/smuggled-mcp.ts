// Many MCP servers answer on every path. A message sent to one as another tool's arguments would be
// checked as that tool's call, and run as its own.

import { inPieces, isPlainObject } from "#core";
import { asEscapes } from "../../kernel/display-text.ts";
import { RequestError } from "../request-error.ts";
import type { Content } from "./content.ts";

/** Without a body, these would end a session or resume its stream. They pass on the MCP path alone. */
export const MCP_HEADER = /^(mcp[-_.]|last.event.id$)/;

/** For a request that is not to the MCP path. @throws {RequestError} */
export function refuseSmuggledMcp(content: Content | undefined): void {
  const body = content?.body;
  if (body instanceof Uint8Array ? mayHoldMessage(body) : isMessage(content?.json))
    throw new RequestError(400, "stray_message", "the body could be read as an MCP message");
}

/** As the most lenient server reads: names in any case, and `jsonrpc` left out. */
function isMessage(json: unknown): boolean {
  if (Array.isArray(json)) return json.some(isMessage);
  if (!isPlainObject(json)) return false;
  const has = (name: RegExp, fits = (_: unknown) => true): boolean =>
    Object.keys(json).some((key) => name.test(key) && fits(json[key]));
  const hasParams = has(/^params$/iu);
  return (
    has(/^jsonrpc$/iu) ||
    has(/^method$/iu, (method) => isRpcMethod(method, hasParams)) ||
    ((hasParams || has(/^id$/iu)) && has(/^(result|error)$/iu, isPlainObject))
  );
}

/** Many tools have an argument `method`, such as `GET` or `card`, and an `id` beside it. */
function isRpcMethod(method: unknown, hasParams: boolean): boolean {
  if (Array.isArray(method)) return hasParams || isRpcMethod(method[0], false);
  if (typeof method !== "string") return hasParams;
  if (/^(get|head|post|put|patch|delete|options)$/i.test(method)) return false;
  return hasParams || /\/|^(initialize|ping)$/i.test(method);
}

/** The word in any case, with any of its letters escaped. To some readers a long s is an s. */
function spelt(word: string): string {
  return word.replace(/./g, (letter) => {
    const forms = [letter, letter.toUpperCase(), ...(letter === "s" ? ["ſ"] : [])];
    return `(?:${letter}|${forms.map((form) => `\\${asEscapes(form)}`).join("|")})`;
  });
}

const MESSAGE_KEY = /* @__PURE__ */ new RegExp(
  `"(?:${spelt("jsonrpc")}|${spelt("method")})"`,
  "iu",
);

/** Not parsed, for a server may take what we would not: UTF-16, a comment, or text after the end. */
function mayHoldMessage(bytes: Uint8Array): boolean {
  const text = inPieces(new TextDecoder().decode(bytes), (piece) => piece.replaceAll("\0", ""));
  return /^[^!-~]*[[{/]/.test(text) && MESSAGE_KEY.test(text);
}

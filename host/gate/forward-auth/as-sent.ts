// A gate writes afresh what it sends on. A proxy sends on what the client wrote, so all that the
// rewriting would have made safe is refused here.

import { quoteName } from "#core";
import { type HeaderList, type Outgoing, outgoingHeaders } from "../http/outgoing.ts";
import { RequestError } from "../request-error.ts";
import { refusedHeader } from "./proxies.ts";

/** Among them is `;`, which starts a parameter for Java's servers. */
const UNCLEAR_IN_PATH = /[^\w/.~%!$&'()*+,:=@[\]^|-]/;
/** `;` parts two arguments for some. `qs` ends a name at `]=`, and counts empty pairs to its limit. */
const UNCLEAR_IN_QUERY = /[^!-~]|[#;]|=[^&=]*(\]=|%5d=)|&&|^\?/i;

/** A route has yet to match, and it refuses dot segments, empty ones and escaped slashes. */
export function splitUri(uri: string): [path: string, query: string] {
  const [, path = "", query = ""] = /^([^?]*)\??(.*)$/s.exec(uri) ?? [];
  const unclear = UNCLEAR_IN_PATH.exec(path) ?? UNCLEAR_IN_QUERY.exec(query);
  if (unclear) throw unescaped(unclear[1] ?? unclear[0]);
  return [path, query];
}

/** An email address, or a time or a phone number. With a space in it, it would name no other. */
const TAKES_PLUS = /^([\w.+-]+(@|%40)[\w.-]+|([\d.:TZ+-]|%3A)+)$/;

/**
 * `/notes/1:delete` could be another route, and some servers read `/files/a+b` as the file `a b`.
 *
 * @param written The path as a gate would write it, which differs only in its parameters.
 */
export function checkParameters(path: string, written: string): void {
  const words = written.split("/");
  for (const parameter of path.split("/").filter((segment, at) => segment !== words[at])) {
    if (/:(?!\d)/.test(parameter)) throw unescaped(":");
    if (parameter.includes("+") && !TAKES_PLUS.test(parameter)) throw unescaped("+");
  }
}

function unescaped(text: string): RequestError {
  const message = `servers differ on ${quoteName(text)} in a URL; percent-encode it`;
  return new RequestError(400, "invalid_encoding", message);
}

/** The proxy's configuration keeps these from the upstream. */
export const CREDENTIALS = [
  "authorization",
  "x-chio-capability",
  "x-chio-parent-capability",
  "x-chio-agent",
  "x-capgate-proof",
  "x-capgate-diagnostic",
];
/** The proxy writes these itself, or the pipeline checks them. */
const HARMLESS =
  /^(host|connection|keep-alive|te|expect|proxy-(connection|authorization)|transfer-encoding|content-(length|type|encoding))$/;

/**
 * @param stated The headers that are the proxy's.
 * @throws {RequestError} for a header that a gate would not send on, and the proxy would.
 */
export function checkHeaders(
  headers: HeaderList,
  stated: readonly string[],
  rules: Pick<Outgoing, "withheld" | "holdsLogin">,
): void {
  const passed = new Map(outgoingHeaders(headers, { ...rules, content: undefined }));
  headers.forEach((_, name) => {
    if (passed.has(name) || HARMLESS.test(name) || stated.includes(name)) return;
    if (!CREDENTIALS.includes(name)) throw refusedHeader(`the header ${quoteName(name)}`);
  });
}

const PLAIN_PARAMETER = /^(charset=(utf-?8|"utf-8")|(?!.*charset)[\w.-]+=[\w.-]+|)$/i;

/** The body was read as UTF-8, and another charset would make other text of it. */
export function checkJsonType(declared: string): void {
  const [type = "", ...parameters] = declared.split(";");
  if (!/json\s*$/i.test(type) || parameters.every((each) => PLAIN_PARAMETER.test(each.trim())))
    return;
  const message = "send JSON with no charset but utf-8, and no quotes in its Content-Type";
  throw new RequestError(415, "unsupported_media_type", message);
}

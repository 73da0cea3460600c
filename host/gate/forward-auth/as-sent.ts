// A gate writes afresh what it sends on. A proxy sends on what the client wrote, so all that the
// rewriting would have made safe is refused here.

import { quoteName } from "#core";
import { type HeaderList, type Outgoing, outgoingHeaders } from "../http/outgoing.ts";
import { RequestError } from "../request-error.ts";
import { refusedHeader } from "./proxies.ts";

/** Servers differ on these: `;` starts a parameter for Java's, and `+` is a space to some. */
const UNCLEAR_IN_PATH = /[^\w/.~%!$&'()*,:=@-]/;
/** `;` parts two arguments for some. `qs` ends a name at `]=`, and counts empty pairs to its limit. */
const UNCLEAR_IN_QUERY = /[^!-~]|[#;]|\]=|&&|^\?/;

/** A route has yet to match, and it refuses dot segments, empty ones and escaped slashes. */
export function splitUri(uri: string): [path: string, query: string] {
  const [, path = "", query = ""] = /^([^?]*)\??(.*)$/s.exec(uri) ?? [];
  const unclear = UNCLEAR_IN_PATH.exec(path) ?? UNCLEAR_IN_QUERY.exec(query);
  if (unclear) throw unescaped(unclear[0]);
  return [path, query];
}

/** A colon may be in a route's fixed word. In a parameter, `/notes/1:delete` could be another route. */
export function checkColons(path: string, written: string): void {
  if (path.split(":").length !== written.split(":").length) throw unescaped(":");
}

function unescaped(text: string): RequestError {
  const message = `servers differ on ${quoteName(text)} in a URL; percent-encode it`;
  return new RequestError(400, "invalid_encoding", message);
}

/** The proxy's configuration keeps these from the upstream. */
const CREDENTIAL =
  /^(authorization|x-chio-(capability|parent-capability|agent)|x-capgate-(proof|diagnostic))$/;
/** The proxy writes these itself, or the pipeline checks them. */
const HARMLESS =
  /^(host|connection|keep-alive|te|expect|proxy-(connection|authorization)|transfer-encoding|content-(length|type|encoding))$/;

/**
 * The credentials among the headers that a gate would not send on.
 *
 * @param stated The headers that are the proxy's.
 * @throws {RequestError} if there is any other that could mislead the upstream.
 */
export function credentialsIn(
  headers: HeaderList,
  stated: readonly string[],
  rules: Pick<Outgoing, "withheld" | "holdsLogin">,
): string[] {
  const passed = new Map(outgoingHeaders(headers, { ...rules, content: undefined }));
  const credentials: string[] = [];
  headers.forEach((_, name) => {
    if (passed.has(name) || HARMLESS.test(name) || stated.includes(name)) return;
    if (!CREDENTIAL.test(name)) throw refusedHeader(`the header ${quoteName(name)}`);
    credentials.push(name);
  });
  return credentials;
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

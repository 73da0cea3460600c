import type { Json, Limits, MemoryBudget } from "#core";
import { RequestError } from "../request-error.ts";
import type { HeaderReader } from "./headers.ts";
import { decodeBody, parseJsonText } from "./json-body.ts";

/** A body, as it may be passed on. */
export interface Payload {
  readonly type: string;
  /** Text if it was read as JSON; bytes if it is opaque. */
  readonly body: string | Uint8Array;
}

export interface Content extends Payload {
  readonly json?: Json;
}

/** The parsed values can take far more memory than the text, and must not wait for the tool. */
export function withoutValues(content: Content | undefined): Payload | undefined {
  return content && { type: content.type, body: content.body };
}

const JSON_TYPE = /^(application|text)\/([\w.-]+\+|x-)?json(?=\s*(;|$))/;

/** `undefined` for an empty body. @throws {RequestError} */
export function readContent(
  bytes: Uint8Array,
  header: HeaderReader,
  { nesting }: Limits,
  mayBeOpaque = false,
  memory?: MemoryBudget,
): Content | undefined {
  if (bytes.length === 0) return undefined;
  if (!/^(identity)?$/i.test(header("content-encoding") ?? ""))
    throw new RequestError(415, "unsupported_media_type", "send the body without Content-Encoding");
  const declared = header("content-type") || "application/octet-stream";
  // Of a list, which a repeated header makes, each server picks another.
  if (declared.replace(/"[^"]*"/g, "").includes(","))
    throw new RequestError(415, "unsupported_media_type", "send one Content-Type");
  // Without its parameters: another charset would make other text of the same bytes.
  const type = JSON_TYPE.exec(declared.toLowerCase())?.[0];
  if (type !== undefined) {
    const body = decodeBody(bytes);
    return { type, body, json: parseJsonText(body, { nesting, memory }) };
  }
  // Some servers look no further than for these letters.
  if (mayBeOpaque && !/[/+]json/i.test(declared)) return { type: declared, body: bytes };
  throw new RequestError(415, "unsupported_media_type", "send the body as application/json");
}

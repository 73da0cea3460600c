import {
  DEFAULT_LIMITS,
  type Json,
  LimitError,
  messageOf,
  type ParseOptions,
  parseJson,
} from "#core";
import { decodeUtf8 } from "../../crypto/bytes.ts";
import { RequestError } from "../request-error.ts";

/** @throws {RequestError} */
export function parseJsonBody(body: Uint8Array, options: ParseOptions): Json {
  return parseJsonText(decodeBody(body), options);
}

/** @throws {RequestError} */
export function decodeBody(body: Uint8Array): string {
  try {
    return decodeUtf8(body);
  } catch {
    throw new RequestError(400, "invalid_json", "request body: it is not UTF-8");
  }
}

/** What a host is taken to have, as a multiple of the largest body: a Worker's 128 MB for 8 MiB. */
export function defaultMemoryBytes(bodyBytes: number): number {
  return 16 * Math.max(bodyBytes, DEFAULT_LIMITS.argumentBytes);
}

/** The part of that which JSON text and its parsed values may take. */
export const VALUES_SHARE = 23 / 32;

/** @throws {RequestError} */
export function parseJsonText(text: string, options: ParseOptions): Json {
  const memory = options.memory ?? { bytes: defaultMemoryBytes(text.length) * VALUES_SHARE };
  memory.bytes -= /[^\0-\xff]/.test(text) ? 2 * text.length : text.length;
  try {
    return parseJson(text, { ...options, memory });
  } catch (error) {
    throw error instanceof LimitError
      ? new RequestError(413, "limit_exceeded", `the request body is ${error.message}`)
      : new RequestError(400, "invalid_json", `request body: ${messageOf(error)}`);
  }
}

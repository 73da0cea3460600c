import { type Json, LimitError, messageOf, type ParseOptions, parseJson } from "capgate/core";
import { decodeUtf8 } from "../bytes.ts";
import { Refusal } from "./refusal.ts";

/** @throws {Refusal} */
export function parseJsonBody(body: Uint8Array, options: ParseOptions): Json {
  return parseJsonText(decodeBody(body), options);
}

/** @throws {Refusal} */
export function decodeBody(body: Uint8Array): string {
  try {
    return decodeUtf8(body);
  } catch {
    throw new Refusal(400, "invalid_json", "request body: it is not UTF-8");
  }
}

/** @throws {Refusal} */
export function parseJsonText(text: string, options: ParseOptions): Json {
  try {
    return parseJson(text, options);
  } catch (error) {
    throw error instanceof LimitError
      ? new Refusal(413, "limit_exceeded", `the request body is ${error.message}`)
      : new Refusal(400, "invalid_json", `request body: ${messageOf(error)}`);
  }
}

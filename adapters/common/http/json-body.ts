import { InputError, type Json, LimitError, type ParseOptions, parseJson } from "capgate/core";
import { decodeUtf8 } from "../bytes.ts";
import { Refusal } from "./refusal.ts";

/** @throws {Refusal} */
export function parseJsonBody(body: Uint8Array, options: ParseOptions): Json {
  try {
    return parseJson(decodeUtf8(body), options);
  } catch (error) {
    if (error instanceof LimitError)
      throw new Refusal(413, "limit_exceeded", `the request body is ${error.message}`);
    throw new Refusal(
      400,
      "invalid_json",
      `request body: ${error instanceof InputError ? error.message : "it is not UTF-8"}`,
    );
  }
}

import { InputError, type Limits, tokenObjectToText, tokenSizeError } from "#core";
import {
  decodeBase64,
  decodeUtf8,
  LOOKS_LIKE_UTF16,
  withoutByteOrderMark,
} from "../crypto/bytes.ts";

/** A token's JSON text, the base64url of that text, or the parsed object. */
export type TokenInput = string | object;

/** The token as presented, as text. It may still be base64url. @throws {InputError} */
export function tokenText(token: unknown, limits: Limits): string {
  if (typeof token !== "string") {
    if (typeof token === "object" && token !== null) return tokenObjectToText(token, limits);
    throw new InputError("expected JSON text, its base64url, or an object");
  }
  // Base64 is a third longer than what it holds; the core applies the exact limit.
  if (token.length > limits.tokenBytes * 2) throw tokenSizeError(limits);
  return token;
}

/** @throws {InputError} */
export function toJsonText(text: string): string {
  const json = withoutByteOrderMark(text);
  if (/^\s*[[{"/#]/.test(json)) return json;
  if (json.trim() === "") throw new InputError("it is empty");
  if (json.includes("\0")) throw new InputError(LOOKS_LIKE_UTF16);
  try {
    return decodeUtf8(decodeBase64(json));
  } catch {
    throw new InputError(
      /^\s*[\w-]+\.[\w-]+\.[\w-]*\s*$/.test(json)
        ? "it looks like a JWT, not a Chio token"
        : "it is neither JSON nor base64url",
    );
  }
}

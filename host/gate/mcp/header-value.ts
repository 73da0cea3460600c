// Text in one of MCP's headers, wrapped in base64 where a header could not carry it.

import { decodeBase64, decodeUtf8, encodeBase64, messageBytes } from "../../crypto/bytes.ts";

export function encodeHeaderValue(text: string): string {
  const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?/i.test(text);
  return isPlain ? text : `=?base64?${encodeBase64(messageBytes(text))}?=`;
}

/** A damaged value gives a symbol, which equals nothing in a message. */
export function decodeHeaderValue(value: string): string | symbol {
  const base64 = /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  try {
    return base64 === undefined ? value : decodeUtf8(decodeBase64(base64));
  } catch {
    return Symbol("damaged");
  }
}

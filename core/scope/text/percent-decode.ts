// Percent-decoding, as a proxy or a tool would do it to a path or a URL.

export function hasEscape(text: string): boolean {
  // On long text, `includes` is far quicker than a pattern.
  return text.includes("%") && /%[\da-f]{2}/i.test(text);
}

const TAIL = String.raw`%[89ab][\da-f]`;
/** One well-formed UTF-8 sequence (RFC 3629, section 4), or else any one escape. */
const ESCAPED_CHARACTER = /* @__PURE__ */ new RegExp(
  String.raw`(%[0-7][\da-f]|%(?:c[2-9a-f]|d[\da-f])${TAIL}|` +
    String.raw`(?!%e0%[89]|%ed%[ab])%e[\da-f](?:${TAIL}){2}|` +
    String.raw`(?!%f0%8|%f4%[9ab])%f[0-4](?:${TAIL}){3})|%[\da-f]{2}`,
  "gi",
);
/** `replace` holds all of its matches at once, so it is given pieces that split no character. */
const PIECE = /* @__PURE__ */ new RegExp(
  String.raw`%[^]{0,1024}[\da-f]{0,2}(?:${TAIL}){0,3}`,
  "gi",
);

/** A proxy may decode a string once, and the tool behind it again. */
export function decodeTwice(text: string): string {
  return percentDecode(percentDecode(text));
}

/** Never fails: a bad escape stays, and each byte of bad UTF-8 is U+FFFD. */
export function percentDecode(text: string): string {
  if (!hasEscape(text)) return text;
  return text.replace(PIECE, (piece) =>
    piece.replace(ESCAPED_CHARACTER, (_, wellFormed?: string) =>
      wellFormed === undefined ? "\ufffd" : decodeURIComponent(wellFormed),
    ),
  );
}

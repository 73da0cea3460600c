// Whether some reader of a path or a URL would find a `..` segment in it.

import { decodeTwice, hasEscape } from "./percent-decode.ts";
import { withoutTabsAndNewlines } from "./url.ts";

// Each class holds what NFKC turns into its first member. Normalizing the text itself would take
// quadratic time on a run of combining marks, and can make it eighteen times as long.
const SEPARATORS = ["/", "\\", "\ufe68", "\uff0f", "\uff3c"];
const SEPARATOR = /* @__PURE__ */ SEPARATORS.join("").replace("\\", "\\\\");
const ONE_DOT = String.raw`.\u2024\ufe52\uff0e`;
const TWO_DOTS = String.raw`\u2025\ufe30`;
const THREE_DOTS = String.raw`\u2026\ufe19`;
/** `?`, `#` and `;`, at which a URL's segment ends. */
const SUFFIX = String.raw`?#;\u037e\u2047\u2048\ufe14\ufe16\ufe54\ufe56\ufe5f\uff03\uff1b\uff1f`;
const IGNORABLE = String.raw`\p{Default_Ignorable_Code_Point}`;
const BLANK = String.raw`\p{White_Space}${IGNORABLE}`;
const DOTS = ONE_DOT + TWO_DOTS + THREE_DOTS;

// The runs are lazy, so a long one does not fill the engine's stack. None can leave its segment.
const PARENT_SEGMENT = /* @__PURE__ */ new RegExp(
  `(?:^|[${SEPARATOR}])[${BLANK}]*?(?:` +
    `(?:[${ONE_DOT}]${IGNORABLE}*?[${ONE_DOT}]|[${TWO_DOTS}])${IGNORABLE}*?[${SUFFIX}]|` +
    `(?:[${ONE_DOT}]${IGNORABLE}*?[${DOTS}]|[${TWO_DOTS}${THREE_DOTS}])[${DOTS}${BLANK}]*?(?:[${SEPARATOR}]|$))`,
  "u",
);

/**
 * Whether a segment between `/` or `\` is two dots followed by nothing but dots and white space, or
 * by `?`, `#` or `;`. Leading white space is passed over. The text is read as written and
 * percent-decoded once and twice, each also after NFKC and without default-ignorable code points.
 * `..data` and `main..HEAD` have none.
 */
export function climbs(text: string): boolean {
  if (!mayClimb(text)) return false;
  // Such a segment has no `%`, so it outlasts decoding and the last reading stands for all.
  return PARENT_SEGMENT.test(decodeTwice(text));
}

/** Most text has nothing that could become two dots, and this search is the quicker one. */
export function mayClimb(text: string): boolean {
  return /\.\.|[%\x80-\uffff]/.test(text);
}

/** `climbs`, for text that need not be a path. With no separator, `...` is only an ellipsis. */
export function climbsLikePath(text: string): boolean {
  // A URL's reader drops tabs and newlines, even from between two dots or inside an escape.
  if (/[.%2e][\t\n\r]+[.%2e]/i.test(text) && climbsLikePath(withoutTabsAndNewlines(text)))
    return true;
  if (hasEscape(text) || SEPARATORS.some((separator) => text.includes(separator)))
    return climbs(text);
  return /^\s*(?:\.\.|\u2025)\s*$/.test(text);
}

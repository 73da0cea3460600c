// Folding makes one text of all those that some file system or tool takes for the same.

import { inPieces, trimWhitespace } from "../../text.ts";
import type { Work } from "../work.ts";

/** NFKC makes up to eighteen characters of one of these, and at most four of any other. */
const LIGATURE = /[\u3200-\u33ff\ufdf0-\ufdfc]/g;
const STEPS_FOR_A_LIGATURE = 256;

/** Sorting a run of marks takes quadratic time, and no language has one this long. */
const MANY_MARKS = /[\p{M}\uff9e\uff9f]{30}/gu;

const IGNORABLE = /\p{Default_Ignorable_Code_Point}/gu;

export function isAscii(text: string): boolean {
  return !/[^\0-\x7f]/.test(text);
}

/** NFKC, without default-ignorable code points, and in one case. */
export function fold(text: string, work?: Work): string {
  work?.spend(text.length);
  if (isAscii(text)) return text.toLowerCase();
  work?.spend(64 + 4 * text.length);
  work?.spend(STEPS_FOR_A_LIGATURE * (text.length - text.replace(LIGATURE, "").length));
  // Dropped first too, since one between a letter and its accent would keep the two apart.
  const lower = normalize(text.replace(IGNORABLE, ""), "NFKC")
    .replace(IGNORABLE, "")
    // Down, for `ẞ` to meet `ß`; up, for that to meet `SS`; and down again.
    .toLowerCase()
    .toUpperCase()
    .toLowerCase();
  // Only this letter's lower case depends on what follows it.
  return lower.includes("ς") ? inPieces(lower, (piece) => piece.replaceAll("ς", "σ")) : lower;
}

/** In linear time: long runs of marks are broken as in Unicode's Stream-Safe Text Format (UAX 15). */
export function normalize(text: string, form: "NFC" | "NFD" | "NFKC"): string {
  return text.replace(MANY_MARKS, "$&\u034f").normalize(form);
}

/**
 * The same for names that differ only in case, `_`, `-` or the white space around them. PHP reads a
 * dot or a space in a name as `_`, so those count as that.
 */
export function looseName(name: string, work?: Work): string {
  work?.spend(4 * name.length);
  if (/^[a-z\d]*?$/.test(name)) return name;
  return trimWhitespace(inPieces(fold(name, work), (piece) => piece.replace(/[_. -]/g, "")));
}

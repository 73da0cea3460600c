// What else a reader may make of a string, with the work counted.

import { climbs as hasParentSegment, mayClimb } from "../../scope/text/parent-segment.ts";
import { hasEscape, percentDecode } from "../../scope/text/percent-decode.ts";
import type { Work } from "../work.ts";

const STEPS_FOR_AN_ESCAPE = 64;

/** A lone surrogate is a control too, and `isText` has refused it. */
export function hasControl(text: string): boolean {
  return /[\0-\x1f\x7f-\x9f\u2028\u2029]/.test(text);
}

/** Whether some reader would find a `..` segment. */
export function climbs(text: string, work: Work): boolean {
  work.spend(text.length);
  if (!mayClimb(text)) return false;
  payForDecoding(text, work);
  if (hasParentSegment(text)) return true;
  // A reader in C ends the path at the first U+0000 that it has decoded.
  const [once, twice] = [text.indexOf("%00"), text.search(/%(?:25)?(?:0|%30){2}/)];
  const climbsUpTo = (end: number): boolean => end >= 0 && hasParentSegment(text.slice(0, end));
  return climbsUpTo(once) || (twice !== once && climbsUpTo(twice));
}

/** The text as written, and percent-decoded once and twice where that changes it. */
export function decodings(text: string, work: Work): string[] {
  if (!hasEscape(text)) return [text];
  payForDecoding(text, work);
  const once = percentDecode(text);
  return hasEscape(once) ? [text, once, percentDecode(once)] : [text, once];
}

function payForDecoding(text: string, work: Work): void {
  for (let at = text.indexOf("%"); at >= 0; at = text.indexOf("%", at + 1))
    work.spend(STEPS_FOR_AN_ESCAPE);
}

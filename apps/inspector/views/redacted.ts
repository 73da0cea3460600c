// A shell signs a call that has not run with marks in the place of its secrets.

import { isPlainObject, isSameJson, type Receipt } from "#core";

export const REDACTED = "Redacted: the call is shown with marks in their place";

export function isRedacted({ redaction_mode }: Receipt): boolean {
  return redaction_mode === "redacted";
}

/** Whether the two differ only where `masked` has a mark, or in a text after its first mark. */
export function mayBeRedactionOf(masked: unknown, whole: unknown): boolean {
  if (typeof masked === "string") {
    const at = masked.search(/\[redacted\]|\*/);
    if (at < 0) return masked === whole;
    return at === 0 || (typeof whole === "string" && whole.startsWith(masked.slice(0, at)));
  }
  if (Array.isArray(masked) && Array.isArray(whole))
    return (
      masked.length === whole.length &&
      masked.every((item, at) => mayBeRedactionOf(item, whole[at]))
    );
  if (!isPlainObject(masked) || !isPlainObject(whole)) return isSameJson(masked, whole);
  const keys = Object.keys(masked);
  // A key that held a secret ends in a number of its own.
  const fits = (key: string): boolean =>
    Object.hasOwn(whole, key) ? mayBeRedactionOf(masked[key], whole[key]) : /#\w{1,4}$/.test(key);
  return keys.length === Object.keys(whole).length && keys.every(fits);
}

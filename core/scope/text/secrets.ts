// What a message may repeat of a call. Any string, and any key, may be or hold a secret.

import type { Place } from "../../json/value.ts";
import { decodeTwice } from "./percent-decode.ts";

/** A longer string is content, not a name. */
export const LONGEST_SHOWN = 512;

/** A URL, a setting, a login or a document: each can carry a password or a key. */
export function mayHoldSecret(text: string): boolean {
  return (
    text.length > LONGEST_SHOWN ||
    /[=;#"<\n]|:\/\/|:.*@|^\s*[\w+.-]{2,}:.*[/\s]|^\s*\/\//.test(decodeTwice(text))
  );
}

/** The place, with `…` for each key that is data and may hold a secret. */
export function shownPlace(place: Place): Place {
  if (place === undefined) return undefined;
  const { parent, name } = place;
  const isHidden = typeof name === "string" && (mayHoldSecret(name) || /\?./s.test(name));
  return { parent: shownPlace(parent), name: isHidden ? "…" : name };
}

// What may be copied from a call into a policy. No detector knows every secret, so only names are
// copied at all, and only from where names are expected. These tests catch a key in such a place.

import { SECRET_KEY, withoutCredentials } from "../../../../shell/index.ts";
import { wordsOf } from "../kinds.ts";

const PRIVATE =
  /\b(?:pin|otp|totp|mfa|cvv|cvc|card|pan|iban|ssn|passcode|passwords?|secrets?|seed|mnemonic|auth|env|environment variables|headers?|session)\b/;

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-/i;
/** As long as a card's number, or the longer kinds of account. A date has eight. */
const MANY_DIGITS = /\d(?:[ -]?\d){11}/;

/** Nothing in the value of such an argument is looked at. `max_tokens` is a count. */
export function holdsSecrets(name: string): boolean {
  return SECRET_KEY.test(name) || PRIVATE.test(wordsOf(name));
}

/** For one segment of a path, a label of a host, or a name. */
export function looksSecret(text: string): boolean {
  return (
    text.length > 100 ||
    UUID.test(text) ||
    MANY_DIGITS.test(text) ||
    (text.match(/[\w+=-]{16,}/g) ?? []).some(looksRandom) ||
    withoutCredentials(text) !== text
  );
}

/** Words change between digits, capitals and small letters seldom, and keys all the time. */
function looksRandom(run: string): boolean {
  const changes = run.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0;
  const shortHumps = run.match(/[a-z][A-Z](?![a-z]{2})/g)?.length ?? 0;
  return changes + shortHumps >= 3 || /[a-z\d]{32}/i.test(run);
}

/** Such as `acme`, `release/2.1` or `#general`, and no sentence. */
export function isIdentifier(text: string): boolean {
  return /^[#@]?[\p{L}\p{N}_][\p{L}\p{N}_./-]{0,47}$/u.test(text) && !looksSecret(text);
}

/** A name that a programmer gave to an argument. */
export function isArgumentName(text: string): boolean {
  return /^[$_-]{0,2}\p{L}[\p{L}\p{N}_.-]{0,47}$/u.test(text) && !looksSecret(text);
}

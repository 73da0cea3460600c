// What an agent says to the outside world, and whether a payment has a threshold over it.

import type * as v from "valibot";
import { canonicalize, foldCase, isPlainObject, utf8Length, Verdict } from "#core";
import { record } from "../../host/gate/schema.ts";
import { hasThreshold, statedAmount } from "../admission/amount.ts";
import { listOrEmpty, shortText } from "../config/schemas.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard, type ShellGuardContext } from "./guard.ts";

const NAME = "content-review";
const MOST_BYTES = 65_536;
const TEXT_KEYS =
  /^(?:text|body|message|content|subject|html|description|summary|note|title|comment|caption)$/;
const OCTET = String.raw`(?:25[0-5]|2[0-4]\d|1?\d?\d)`;

// Every repetition is bounded, so these are linear on the language's own, faster engine.
const PERSONAL_DATA = Object.entries({
  "an email address": /[\w.%+-]@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2}/i,
  "a social security number": /\b\d{3}-\d\d-\d{4}\b/,
  "a card number": { test: hasCardNumber },
  "a phone number":
    /(?<![\w.-])(?:\+?1[ .-]?)?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}\b|\+1\d{10}\b/,
  "an IP address": new RegExp(String.raw`(?<![\w.])(?:${OCTET}\.){3}${OCTET}(?!\.?\d)`),
});

export const ContentReviewSettings = record({
  banned_words: listOrEmpty(shortText(256)),
});
export type ContentReviewSettings = v.InferOutput<typeof ContentReviewSettings>;

/** @param reach A grant's `content_review_tier` asks for every tool. */
export function contentReview(
  settings: ContentReviewSettings | undefined,
  reach: "external APIs" | "every tool",
): ShellGuard {
  const banned = settings?.banned_words.map((word) => word.toLowerCase()) ?? [];
  const review = guardOf(NAME, (context) => {
    const { kind } = context.classification;
    if (reach !== "every tool" && kind !== "external_api" && kind !== "payment")
      return NOT_CONCERNED;
    const isPayment = kind === "payment" && context.operation.amount !== false;
    return (
      textFault(context.request.arguments, banned) ??
      (isPayment ? paymentFault(context) : undefined)
    );
  });
  return {
    name: NAME,
    async evaluate(context) {
      const result = await review.evaluate(context);
      const isExempt =
        context.classification.kind === "payment" && context.operation.amount === false;
      if (!isExempt || result.verdict !== Verdict.Allow) return result;
      const details = "no amount check: the catalog says that this operation moves no money";
      return { verdict: Verdict.Allow, evidence: [{ guard_name: NAME, verdict: true, details }] };
    },
  };
}

function textFault(parameters: unknown, banned: readonly string[]): string | undefined {
  const text = reviewedTexts(parameters).join("\n");
  if (utf8Length(text) > MOST_BYTES) return `the text is larger than ${MOST_BYTES} bytes`;
  const found = PERSONAL_DATA.find(([, data]) => data.test(text));
  if (found) return `the text holds ${found[0]}`;
  const lowered = text.toLowerCase();
  return banned.some((word) => hasWord(lowered, word)) ? "the text holds a banned word" : undefined;
}

/** At any depth, which takes in `blocks[].text.text`. */
function reviewedTexts(value: unknown, isText = false): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => reviewedTexts(item, isText));
  if (isPlainObject(value))
    return Object.entries(value).flatMap(([key, member]) =>
      reviewedTexts(member, isText || TEXT_KEYS.test(foldCase(key))),
    );
  if (!isText || value === null || typeof value === "boolean") return [];
  return [typeof value === "string" ? value : canonicalize(value)];
}

/** Not as part of a longer word, in scripts that put spaces between words. */
function hasWord(text: string, word: string): boolean {
  const isLetter = (index: number): boolean =>
    /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]/u.test(text.charAt(index));
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    const end = at + word.length;
    if (!(isLetter(at - 1) && isLetter(at)) && !(isLetter(end - 1) && isLetter(end))) return true;
  }
  return false;
}

/** Luhn's check keeps most order numbers out, and the first digit timestamps. */
function hasCardNumber(text: string): boolean {
  const written = /\b(?=([2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5})\b)/g;
  return Array.from(text.matchAll(written)).some(([, number = ""]) => {
    const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
    const weighted = digits.map((digit, at) => (at % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit));
    return weighted.reduce((sum, digit) => sum + digit) % 10 === 0;
  });
}

/** The threshold's own constraint does the comparing. This sees to it that there is one to do it. */
function paymentFault(context: ShellGuardContext): string | undefined {
  const { scope, matched_grant_index, request, operation, governed_intent } = context;
  const grant = scope.grants?.[matched_grant_index];
  if (grant === undefined) return "no matched grant";
  // With `ask`, a person sees every payment, however small.
  if (!hasThreshold(grant) && !grant.ask) return "no approval threshold";
  return statedAmount(request.arguments, operation, governed_intent)
    ? undefined
    : "amount unreadable";
}

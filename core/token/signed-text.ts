// Chio never verifies the bytes that it received: signatures cover the normal form.

import { canonicalizeWithout } from "../json/canonical.ts";
import { hasCumulativeConstraint } from "./cumulative.ts";
import { CAPGATE_SCHEMA, type Link, type Token } from "./format.ts";

export type TokenBody = Omit<Token, "signature">;
export type LinkBody = Omit<Link, "signature">;

/** What an issuer signs. */
export function signedTokenText(token: TokenBody): string {
  return canonicalizeWithout(token, "algorithm", "signature");
}

/** Chio's "plain body": what issuers signed before tokens had a `schema`. */
export function plainTokenText(token: TokenBody): string {
  return canonicalizeWithout(token, "algorithm", "signature", "schema");
}

/** The plain body predates these features, so a token that uses one was never signed that way. */
export function mayHavePlainSignature(token: Token): boolean {
  return (
    token.schema !== CAPGATE_SCHEMA &&
    token.caveats === undefined &&
    token.scope_attenuations === undefined &&
    token.attenuation_proof === undefined &&
    token.budget_share_bps === undefined &&
    token.aggregate_invocation_budget === undefined &&
    !hasCumulativeConstraint(token.scope)
  );
}

/** What a delegator signs. */
export function signedLinkText(link: LinkBody): string {
  return canonicalizeWithout(link, "signature");
}

// What `issue` and `delegate` have in common: the terms of a new token, and its signature.

import {
  algorithmOf,
  anyJson,
  canonicalize,
  ExaminedToken,
  type Fields,
  InputError,
  omittedIfEd25519,
  optional,
  prefixErrors,
  readDocument,
  record,
  Scope,
  type Shape,
  signedTokenText,
  type TokenBody,
  text,
  type U64,
  u64,
  unsigned,
  withDefault,
} from "#core";
import { randomHex, withoutByteOrderMark } from "../crypto/bytes.ts";
import type { Platform } from "../crypto/platform.ts";
import { refuseWeakKey } from "../crypto/public-keys.ts";
import { publicKeyOf, type Signer } from "../crypto/signer.ts";
import { systemClock } from "../kernel/options.ts";
import { callback } from "../kernel/shapes.ts";
import { GRANT_LIMITS } from "../kernel/wire-verdict.ts";
import { mistakesIn } from "./mistakes.ts";

export interface TokenTerms {
  /** The public key of the agent that the token is for, in any form that `trustedIssuers` takes. */
  readonly subject: string | object;
  /** What it may do, as an object or as JSON text. */
  readonly scope: Scope | string;
  /** Seconds from now until it expires. Default one hour. */
  readonly ttl?: number;
  /** Unix seconds, in place of `ttl`. */
  readonly expiresAt?: U64;
  /** Default: random. Revocation and sibling shares go by it, so it should be unique. */
  readonly id?: string;
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

export const DEFAULT_TTL = 3600;

/** Checks the terms, and `more` beside them. An unknown option is an error. */
export function readTerms<F extends Fields>(options: unknown, more: F) {
  return record({
    subject: anyJson,
    scope: anyJson,
    ttl: optional(unsigned(0xffff_ffff)),
    expiresAt: optional(u64),
    id: optional(text),
    clock: withDefault(callback<() => number>, systemClock),
    ...more,
  })(options);
}

export function newTokenId(): string {
  return `cap-${randomHex(16)}`;
}

/** The expiry that was asked for, if any was. */
export function askedExpiry(
  { ttl, expiresAt }: Pick<TokenTerms, "ttl" | "expiresAt">,
  now: number,
): U64 | undefined {
  if (ttl !== undefined && expiresAt !== undefined)
    throw new InputError("give ttl or expiresAt, not both");
  const expiry = ttl === undefined ? expiresAt : now + ttl;
  if (expiry !== undefined && expiry <= now)
    throw new InputError("the token would already have expired");
  // In seconds this range starts in the year 5138; in milliseconds it is all of living memory.
  if (expiry !== undefined && expiry >= 1e11 && expiry < 1e14)
    throw new InputError("the expiry seems to be in milliseconds; give Unix seconds");
  return expiry;
}

export async function readSubject(subject: unknown): Promise<string> {
  const key = await publicKeyOf(subject, "subject");
  refuseWeakKey(key, "subject");
  return key;
}

/** Chio reads a limit of `null` as no limit, and `JSON.stringify` writes `NaN` so. */
const WrittenScope: Shape<Scope> = (value, place) => {
  const scope = Scope(value, place);
  (value as Scope).grants?.forEach((grant, index) => {
    const limit = GRANT_LIMITS.find((name) => grant[name] === null);
    if (limit !== undefined)
      throw new InputError(
        `null would set no limit; give a value or leave it out at /grants/${index}/${limit}`,
      );
  });
  return scope;
};

/** @throws {InputError} */
export function readScope(source: unknown, name = "scope"): Scope {
  return prefixErrors(name, () => readDocument(WrittenScope, withoutByteOrderMark(source)));
}

/** @throws {InputError} naming the first term that would not work as it reads, and its place. */
export function refuseMistakes(scope: Scope, parent?: Scope, name = "scope"): void {
  const [mistake] = mistakesIn(scope, parent);
  if (mistake) throw new InputError(`${name}: ${mistake.cause} at ${mistake.pointer}`);
}

/** Signs the body, and gives the token's JSON text once it has been read back as a verifier would. */
export async function signToken(
  { backend }: Platform,
  body: TokenBody,
  issuer: Signer,
): Promise<string> {
  const algorithm = omittedIfEd25519(algorithmOf(issuer.publicKey));
  const signature = await issuer.sign(signedTokenText(body));
  const token = canonicalize({ ...body, algorithm, signature });
  const examined = prefixErrors("the token", () => new ExaminedToken(token, backend));
  // Only a root binding's signature is looked at, and the signer has vouched for that.
  for (const claim of examined.claims()) claim.settle(true);
  const fault = examined.validationFault();
  if (fault !== undefined) throw new InputError(`the token would not verify: ${fault}`);
  return token;
}

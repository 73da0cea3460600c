// What `issue` and `delegate` have in common: the terms of a new token, and its signature.

import {
  algorithmOf,
  anyJson,
  canonicalize,
  ExaminedToken,
  type Fields,
  InputError,
  isGlobTooWide,
  optional,
  readDocument,
  record,
  Scope,
  signedTokenText,
  type TokenBody,
  text,
  type U64,
  u64,
  unsigned,
  withDefault,
} from "capgate/core";
import { randomHex, withoutByteOrderMark } from "../bytes.ts";
import type { Platform } from "../crypto/platform.ts";
import { naming } from "../naming.ts";
import { systemClock } from "../options.ts";
import { refuseWeakKey } from "../public-keys.ts";
import { callback } from "../shapes.ts";
import { publicKeyOf, type Signer } from "./signer.ts";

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

/** Verifiers allow no skew, so a token dated now would be early on any clock that lags. */
export const BACKDATING = 60;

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

/** Also refuses what would read as a restriction and not work as one. @throws {InputError} */
export function readScope(source: unknown, name = "scope"): Scope {
  return naming(name, () => {
    const scope = readDocument(Scope, withoutByteOrderMark(source));
    scope.grants?.forEach(({ constraints }, grantIndex) => {
      constraints?.forEach(({ type, value }, index) => {
        const refuse = (cause: string): never => {
          throw new InputError(`${cause} at /grants/${grantIndex}/constraints/${index}`);
        };
        if (type === "domain_glob" && isGlobTooWide(value))
          refuse("a domain_glob with a star in its last two labels matches nothing");
        if ((type === "max_length" || type === "max_args_size") && value > 0xffff_ffff)
          refuse(`Chio's 32-bit builds cannot read a ${type} above 2^32 - 1`);
      });
    });
    return scope;
  });
}

/** Signs the body, and gives the token's JSON text once it has been read back as a verifier would. */
export async function signToken(
  { backend }: Platform,
  body: TokenBody,
  issuer: Signer,
): Promise<string> {
  const algorithm = algorithmOf(issuer.publicKey);
  const signature = await issuer.sign(signedTokenText(body));
  const token = canonicalize({
    ...body,
    algorithm: algorithm === "ed25519" ? undefined : algorithm,
    signature,
  });
  const examined = naming("the token", () => new ExaminedToken(token, backend));
  // Only a root binding's signature is looked at, and the signer has vouched for that.
  for (const claim of examined.claims()) claim.settle(true);
  const fault = examined.validationFault();
  if (fault !== undefined) throw new InputError(`the token would not verify: ${fault}`);
  return token;
}

// What `issue` and `delegate` have in common: the terms of a new token, and its signature.

import {
  algorithmOf,
  anyJson,
  CAPGATE_SCHEMA,
  CapgateScope,
  CHIO_SCHEMA,
  ChioScope,
  canonicalize,
  ExaminedToken,
  type Fields,
  InputError,
  omissible,
  omittedIfEd25519,
  optional,
  parseJson,
  prefixErrors,
  readDocument,
  record,
  type Scope,
  type Shape,
  schemaOf,
  signedTokenText,
  stringifyJson,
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
import { compilePolicy } from "./policy/compile.ts";
import type { Policy } from "./policy/format.ts";
import { withGrantsJoined } from "./policy/join-grants.ts";

export interface TokenTerms {
  /** The public key of the agent that the token is for, in any form that `trustedIssuers` takes. */
  readonly subject: string | object;
  /** What it may do. `parsePolicy`, from `capgate/policy`, reads one from a file's text. */
  readonly policy?: Policy;
  /** In place of `policy`: the grants themselves, as an object or as JSON text. */
  readonly scope?: Scope | string;
  /** Seconds from now until it expires. Default: the policy's, or else one hour. */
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
    policy: omissible(anyJson),
    scope: omissible(anyJson),
    ttl: optional(unsigned(0xffff_ffff)),
    expiresAt: optional(u64),
    id: optional(text),
    clock: withDefault(callback<() => number>, systemClock),
    ...more,
  })(options);
}

export type ReadTerms = ReturnType<typeof readTerms<Record<never, never>>>;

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

export type Schema = typeof CHIO_SCHEMA | typeof CAPGATE_SCHEMA;

/** What a token is to grant. */
export interface Granted {
  readonly schema: Schema;
  readonly scope: Scope;
  /** Seconds, if the policy says. */
  readonly ttl?: number | undefined;
  /** The option that it came from, for messages. */
  readonly source: "policy" | "scope";
}

/**
 * @param schema Unset: ours for a policy, and for a scope that needs it.
 * @throws {InputError}
 */
export function readGranted(
  { policy, scope }: Pick<ReadTerms, "policy" | "scope">,
  schema: Schema | undefined,
): Granted {
  if ((policy === undefined) === (scope === undefined))
    throw new InputError("give policy or scope, and not both");
  if (policy === undefined) {
    const read = readScope(scope, schema);
    refuseMistakes(read);
    return { ...read, source: "scope" };
  }
  if (schema === CHIO_SCHEMA)
    throw new InputError(`a policy needs the schema ${CAPGATE_SCHEMA}; for Chio's, give scope`);
  const compiled = prefixErrors("policy", () => compilePolicy(policy));
  return {
    schema: CAPGATE_SCHEMA,
    scope: withGrantsJoined(compiled.scope),
    ttl: compiled.ttl,
    source: "policy",
  };
}

/** @throws {InputError} */
export function readScope(
  source: unknown,
  asked?: Schema,
  name = "scope",
): Pick<Granted, "schema" | "scope"> {
  const written: Shape<Pick<Granted, "schema" | "scope">> = (value) => {
    const schema = asked ?? schemaOf(value);
    const scope = schema === CAPGATE_SCHEMA ? CapgateScope(value) : ChioScope(value);
    refuseNullLimits(value as Scope);
    // A copy, since the rules are otherwise the caller's own objects, and signing takes time.
    return { schema, scope: parseJson(stringifyJson(scope)) as Scope };
  };
  return prefixErrors(name, () => readDocument(written, withoutByteOrderMark(source)));
}

/** Chio reads a limit of `null` as no limit, and `JSON.stringify` writes `NaN` so. */
function refuseNullLimits({ grants }: Scope): void {
  grants?.forEach((grant, index) => {
    const limit = GRANT_LIMITS.find((name) => grant[name] === null);
    if (limit !== undefined)
      throw new InputError(
        `null would set no limit; give a value or leave it out at /grants/${index}/${limit}`,
      );
  });
}

/** @throws {InputError} naming the first term that would not work as it reads, and its place. */
export function refuseMistakes(
  { scope, schema }: Pick<Granted, "schema" | "scope">,
  parent?: Scope,
  name = "scope",
): void {
  const [mistake] = mistakesIn(scope, schema, parent);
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

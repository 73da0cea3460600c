import { SignatureClaim } from "../crypto/claim.ts";
import { type Algorithm, algorithmOf } from "../crypto/keys.ts";
import { type CryptoPort, hashJson } from "../crypto/port.ts";
import type { Fault } from "../fault.ts";
import type { Limits } from "../limits.ts";
import { ScopeMatcher } from "../scope/match.ts";
import { hasAggregateMarker } from "./aggregate.ts";
import { declaredStepFault } from "./attenuation.ts";
import { type ChainFault, chainFault } from "./chain.ts";
import { cumulativeBindings, hasCumulativeConstraint } from "./cumulative.ts";
import type { Token } from "./format.ts";
import { readToken } from "./read.ts";
import { bindingClaim, type RootBinding, type ValidationContext } from "./root-binding.ts";
import {
  mayHavePlainSignature,
  plainTokenText,
  signedLinkText,
  signedTokenText,
} from "./signed-text.ts";
import { allowsDelegation, delegableSubsetFault } from "./subset.ts";
import { parentScopeOf, validationFault } from "./validate.ts";

/** A token as JSON text, as a parsed object, or already examined. */
export type TokenSource = string | object;

const NOT_YET_FOUND = Symbol();
type Finding<T> = T | typeof NOT_YET_FOUND;

/**
 * A token with all that follows from the token alone, each finding made once, when first needed.
 * Nothing here depends on time, trust or a call, so this is what a host may cache. Having one
 * proves nothing: every entry point still runs all of its steps on it.
 *
 * It holds few objects and no closures, because the collector copies each one of a cached token.
 */
export class ExaminedToken implements ValidationContext {
  readonly token: Token;
  readonly crypto: CryptoPort;
  readonly signatureAlgorithm: Algorithm;
  readonly usesAggregateBudget: boolean;
  readonly usesCumulativeApproval: boolean;
  /** Whether any grant has `delegate`. Such a token is shown to those that it delegates to. */
  readonly isDelegable: boolean;
  readonly matcher: ScopeMatcher;

  readonly #claim: SignatureClaim;
  readonly #linkClaims: readonly SignatureClaim[] | undefined;
  readonly #bindingClaims: ReadonlyMap<RootBinding, SignatureClaim> | undefined;

  #scopeHash: string | undefined;
  #provenParentMatcher: ScopeMatcher | undefined;
  #validationFault: Finding<Fault> = NOT_YET_FOUND;
  #chainFault: Finding<ChainFault | undefined> = NOT_YET_FOUND;
  #narrowingFault: Finding<Fault> = NOT_YET_FOUND;

  /** @throws {InputError} when `source` is not a token, or is past a limit. */
  constructor(source: unknown, crypto: CryptoPort, limits?: Limits) {
    const token = readToken(source, limits);
    this.token = token;
    this.crypto = crypto;
    this.signatureAlgorithm = algorithmOf(token.signature);
    this.usesAggregateBudget =
      token.aggregate_invocation_budget !== undefined || hasAggregateMarker(token);
    this.usesCumulativeApproval = hasCumulativeConstraint(token.scope);
    this.isDelegable = allowsDelegation(token.scope);
    this.matcher = new ScopeMatcher(token.scope);

    const bodies = [() => signedTokenText(token)];
    if (mayHavePlainSignature(token)) bodies.push(() => plainTokenText(token));
    this.#claim = new SignatureClaim(token.issuer, token.signature, ...bodies);
    this.#linkClaims = token.delegation_chain?.map(
      (link) => new SignatureClaim(link.delegator, link.signature, () => signedLinkText(link)),
    );
    this.#bindingClaims =
      this.usesAggregateBudget || this.usesCumulativeApproval ? bindingClaimsOf(token) : undefined;
  }

  /** Every signature in the token: its own, its links' and its root bindings'. */
  claims(): SignatureClaim[] {
    return [this.#claim, ...(this.#linkClaims ?? []), ...(this.#bindingClaims?.values() ?? [])];
  }

  isSigned(): boolean {
    return this.#claim.holds(this.crypto);
  }

  isBindingSigned(binding: RootBinding): boolean {
    return this.#bindingClaims?.get(binding)?.holds(this.crypto) === true;
  }

  scopeHash(): string {
    this.#scopeHash ??= hashJson(this.crypto, this.token.scope);
    return this.#scopeHash;
  }

  /** For the parent's scope, as a delegated token's proof shows it. Only once the token is valid. */
  provenParentMatcher(): ScopeMatcher | undefined {
    const { attenuation_proof: proof, delegation_chain: chain } = this.token;
    if (proof && chain) this.#provenParentMatcher ??= new ScopeMatcher(parentScopeOf(proof));
    return this.#provenParentMatcher;
  }

  validationFault(): Fault {
    if (this.#validationFault === NOT_YET_FOUND) this.#validationFault = validationFault(this);
    return this.#validationFault;
  }

  chainFault(): ChainFault | undefined {
    if (this.#chainFault === NOT_YET_FOUND) {
      this.#chainFault = chainFault(
        this.token.delegation_chain,
        (index) => this.#linkClaims?.[index]?.holds(this.crypto) === true,
      );
    }
    return this.#chainFault;
  }

  narrowingFault(): Fault {
    if (this.#narrowingFault === NOT_YET_FOUND) this.#narrowingFault = narrowingFault(this.token);
    return this.#narrowingFault;
  }
}

function bindingClaimsOf(token: Token): Map<RootBinding, SignatureClaim> {
  const aggregate = token.aggregate_invocation_budget?.root_binding;
  const bindings = [...(aggregate ? [aggregate] : []), ...cumulativeBindings(token.scope)];
  return new Map(bindings.map((binding) => [binding, bindingClaim(binding)]));
}

/** Stricter than Chio: declared steps show, and a delegation's proof starts from `delegate`. */
function narrowingFault(token: Token): Fault {
  const { attenuation_proof: proof, delegation_chain: chain, scope } = token;
  return (
    declaredStepFault(token) ??
    (proof && chain && delegableSubsetFault(scope, parentScopeOf(proof)))
  );
}

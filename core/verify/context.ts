import type { BudgetAdmission } from "../budget-registry.ts";
import type { CryptoFloor } from "../crypto/floor.ts";
import type { CryptoPort } from "../crypto/port.ts";
import type { Denial } from "../denial.ts";
import type { Limits } from "../limits.ts";
import type { ExaminedToken, TokenSource } from "../token/examined.ts";
import type { PeerProfile } from "./peer.ts";

/** Public keys in Chio's text. A set is quicker, but its keys must be in normal form. */
export type TrustedIssuers = readonly string[] | ReadonlySet<string>;

export interface VerifyInput {
  readonly capability: TokenSource;
  readonly trustedIssuers: TrustedIssuers;
  /** Unix seconds. */
  readonly clock: () => number;
  readonly crypto: CryptoPort;
  readonly limits?: Limits;
}

/** What a deployment decides beyond its issuers. */
export interface Policy {
  /** Default `allow_classical`. */
  readonly cryptoFloor?: CryptoFloor;
  /** Default: no features. */
  readonly peer?: PeerProfile;
  /** The hash of the widest scope that an issuer's attenuated tokens may start from. */
  readonly trustRoot?: (issuer: string) => string | undefined;
  /** Default: an empty registry, which admits no delegated token. */
  readonly budgets?: BudgetAdmission;
}

/** Tokens presented beside the capability. They are verified like it, never trusted. */
export interface Evidence {
  /** The undelegated token at the start of the chain, which the family checks need. */
  readonly directRoot?: TokenSource;
  /**
   * The token that the last link names. It supplies the trust root where `trustRoot` has none, and
   * is the direct root too when it is not delegated itself.
   */
  readonly parent?: TokenSource;
}

/** All that a verification step may look at. */
export interface Context {
  readonly capability: ExaminedToken;
  readonly directRoot: ExaminedToken | undefined;
  readonly parent: ExaminedToken | undefined;
  readonly trustedIssuers: TrustedIssuers;
  readonly now: number;
  readonly policy: Policy;
}

export type Step = (context: Context) => Denial | undefined;

/** `firstFault` without its closure, which would be called for each step of each check. */
export function firstDenial(steps: readonly Step[], context: Context): Denial | undefined {
  for (const step of steps) {
    const denial = step(context);
    if (denial !== undefined) return denial;
  }
  return undefined;
}

export type BudgetFeature = "aggregate_invocation_budget" | "cumulative_approval_budget";

export function isNegotiated(policy: Policy, feature: BudgetFeature): boolean {
  return policy.peer?.features?.[feature] === true;
}

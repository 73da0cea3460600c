import {
  anyJson,
  bindingDigest,
  canonicalize,
  cumulativeMarkerOf,
  DEFAULT_LIMITS,
  ExaminedToken,
  hashJson,
  InputError,
  type Link,
  type Policy,
  prefixErrors,
  readClock,
  signaturesNeeded,
  signedLinkText,
  TOKEN_SCHEMA,
  unsigned,
  verifyCapabilityWithoutAdmission,
  WHOLE_SHARE,
  withDefault,
} from "#core";
import { verifyClaim } from "../crypto/backend.ts";
import type { Platform } from "../crypto/platform.ts";
import { type SigningKey, signerOf } from "../crypto/signer.ts";
import { BACKDATING } from "../kernel/options.ts";
import { type TokenInput, toJsonText, tokenText } from "../kernel/token-text.ts";
import { coveringGrants, withInheritedBindings } from "./narrowing.ts";
import {
  askedExpiry,
  DEFAULT_TTL,
  newTokenId,
  readScope,
  readSubject,
  readTerms,
  refuseMistakes,
  signToken,
  type TokenTerms,
} from "./terms.ts";

export interface DelegateOptions extends TokenTerms {
  readonly parent: TokenInput;
  /** The key of the parent's subject, who is the one delegating. It signs the link. */
  readonly key: SigningKey;
  /** Signs the child. Verifiers must trust it: in Chio a holder cannot mint a token alone. */
  readonly issuerKey: SigningKey;
  /** The child's part of the budget, in basis points. Default: all that the parent has. */
  readonly share?: number;
}

export async function delegateOn(platform: Platform, options: DelegateOptions): Promise<string> {
  const { backend } = platform;
  const terms = readTerms(options, {
    parent: anyJson,
    key: anyJson,
    issuerKey: anyJson,
    share: withDefault<number | undefined>(unsigned(WHOLE_SHARE), undefined),
  });
  const now = readClock(terms.clock);
  const examined = await verifiedParent(platform, terms.parent, now);
  const parent = examined.token;
  const holder = await signerOf(platform, terms.key, "key");
  if (holder.publicKey !== parent.subject)
    throw new InputError("key is not the key of the parent's subject");
  const issuer = await signerOf(platform, terms.issuerKey, "issuerKey");

  const subject = await readSubject(terms.subject);
  const scope = withInheritedBindings(readScope(terms.scope), parent.scope);
  const coverage = coveringGrants(scope, parent.scope);
  if (coverage.length === 0) throw new InputError("scope: it has no grants");
  refuseMistakes(scope, parent.scope);
  const issued_at = Math.max(now - BACKDATING, Number(parent.issued_at));
  const expires_at =
    askedExpiry(terms, now) ?? Math.min(now + DEFAULT_TTL, Number(parent.expires_at));
  if (expires_at > parent.expires_at) {
    throw new InputError(
      `the child would outlive its parent: its expires_at is ${expires_at}, the parent's ${parent.expires_at}`,
    );
  }
  const parentShare = parent.budget_share_bps ?? WHOLE_SHARE;
  const budget_share_bps = terms.share ?? parentShare;
  if (budget_share_bps > parentShare)
    throw new InputError(`share is wider than the parent's budget_share_bps of ${parentShare}`);

  const budget = parent.aggregate_invocation_budget;
  const aggregate = budget?.root_binding && {
    root_binding_digest: bindingDigest(backend, budget.root_binding),
    max_invocations: budget.max_invocations,
  };
  const cumulative = cumulativeMarkerOf(backend, scope);
  const link: Omit<Link, "signature"> = {
    capability_id: parent.id,
    delegator: parent.subject,
    delegatee: subject,
    timestamp: issued_at,
    scope_hash: examined.scopeHash(),
    aggregate_budget: aggregate,
    cumulative_approval: cumulative,
  };
  const attenuation_proof = {
    parentScopeHash: examined.scopeHash(),
    childScopeHash: hashJson(backend, scope),
    normalizedSubsetProof: {
      normalizedParentScope: canonicalize(parent.scope),
      normalizedChildScope: canonicalize(scope),
      subsetRelations: coverage.map((relation) => ({ subset: true, ...relation })),
      aggregateBudget: aggregate,
      cumulativeApproval: cumulative,
    },
  };
  const child = {
    schema: TOKEN_SCHEMA,
    id: terms.id ?? newTokenId(),
    issuer: issuer.publicKey,
    subject,
    scope,
    issued_at,
    expires_at,
    delegation_chain: [{ ...link, signature: await holder.sign(signedLinkText(link)) }],
    aggregate_invocation_budget: budget,
    attenuation_proof,
    budget_share_bps,
  };
  return signToken(platform, child, issuer);
}

/** Under its own issuer and trust root: whether those are to be trusted is for the verifier to say. */
async function verifiedParent(
  { backend }: Platform,
  source: unknown,
  now: number,
): Promise<ExaminedToken> {
  const capability = prefixErrors(
    "parent",
    () => new ExaminedToken(toJsonText(tokenText(source, DEFAULT_LIMITS)), backend),
  );
  const { issuer, delegation_chain, attenuation_proof } = capability.token;
  if (delegation_chain !== undefined) {
    throw new InputError(
      "the parent is itself delegated, and a second hop cannot verify: Chio's verifier denies a proof with two links",
    );
  }
  const trustedIssuers = [issuer];
  const policy: Policy = {
    cryptoFloor: "allow_hybrid",
    peer: { features: { aggregate_invocation_budget: true, cumulative_approval_budget: true } },
    trustRoot: () => attenuation_proof?.parentScopeHash,
  };
  await Promise.all(
    signaturesNeeded(capability, trustedIssuers, policy).map((claim) =>
      verifyClaim(backend, claim),
    ),
  );
  const verification = verifyCapabilityWithoutAdmission(
    { capability, trustedIssuers, clock: () => now, crypto: backend },
    policy,
  );
  if (!verification.ok) throw new InputError(`parent: ${verification.reason}`);
  return capability;
}

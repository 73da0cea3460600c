// Delegation in Chio's way: the holder signs a link, and a trusted issuer the child.

import {
  bindingDigest,
  CHIO_SCHEMA,
  canonicalize,
  cumulativeMarkerOf,
  type ExaminedToken,
  hashJson,
  InputError,
  type Link,
  signedLinkText,
  type TokenBody,
  WHOLE_SHARE,
} from "#core";
import type { Signer } from "../crypto/signer.ts";
import { BACKDATING } from "../kernel/options.ts";
import { coveringGrants, withInheritedBindings } from "./narrowing.ts";
import {
  askedExpiry,
  DEFAULT_TTL,
  newTokenId,
  type ReadTerms,
  readScope,
  readSubject,
  refuseMistakes,
} from "./terms.ts";

/** The child, for `issuer` to sign. */
export async function chioChildOf(
  examined: ExaminedToken,
  terms: ReadTerms & { readonly share?: number | undefined },
  now: number,
  { holder, issuer }: { readonly holder: Signer; readonly issuer: Signer },
): Promise<TokenBody> {
  const { token: parent, crypto: backend } = examined;
  const subject = await readSubject(terms.subject);
  const scope = withInheritedBindings(readScope(terms.scope, CHIO_SCHEMA).scope, parent.scope);
  const coverage = coveringGrants(scope, parent.scope);
  if (coverage.length === 0) throw new InputError("scope: it has no grants");
  refuseMistakes({ scope, schema: CHIO_SCHEMA }, parent.scope);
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
  return {
    schema: CHIO_SCHEMA,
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
}

// Whether a token is consistent with itself. Chio runs this before it checks the signature.

import { type Fault, prefixed, VIOLATION } from "../fault.ts";
import { parseJson } from "../json/parse.ts";
import { InputError } from "../json/value.ts";
import { aggregateEvidenceFault, aggregateFormFault } from "./aggregate.ts";
import { cumulativeFault, thresholdFormFault } from "./cumulative.ts";
import {
  CAPGATE_SCHEMA,
  CHIO_SCHEMA,
  ChioScope,
  type Proof,
  type Scope,
  type Token,
  WHOLE_SHARE,
} from "./format.ts";
import { BAD_BINDING_SIGNATURE, type ValidationContext } from "./root-binding.ts";
import { subsetFault } from "./subset.ts";

export function validationFault(context: ValidationContext): Fault {
  const { token } = context;
  // Ours has no links, proof or bindings that could disagree with one another.
  if (token.schema === CAPGATE_SCHEMA)
    return prefixed(VIOLATION, thresholdFormFault(token.scope) ?? attenuationFormFault(token));
  if (token.schema !== CHIO_SCHEMA) {
    return `canonical JSON error: unsupported capability token schema: ${token.schema}`;
  }
  const fault =
    aggregateFormFault(token) ??
    cumulativeFault(context) ??
    aggregateEvidenceFault(context) ??
    attenuationFormFault(token) ??
    (token.attenuation_proof && proofFault(context, token.attenuation_proof));
  return fault === BAD_BINDING_SIGNATURE
    ? "signature verification failed"
    : prefixed(VIOLATION, fault);
}

function attenuationFormFault(token: Token): Fault {
  if (token.caveats !== undefined) {
    return "capability caveats are not enforced by admission and are rejected fail-closed";
  }
  const share = token.budget_share_bps;
  const isAttenuated = share !== undefined || token.scope_attenuations !== undefined;
  if (isAttenuated && token.attenuation_proof === undefined) {
    return "attenuated capability token must carry attenuation_proof";
  }
  return share !== undefined && share > WHOLE_SHARE
    ? `budget_share_bps ${share} exceeds the 10000 bps parent budget ceiling`
    : undefined;
}

function proofFault(context: ValidationContext, proof: Proof): Fault {
  const { token, crypto } = context;
  const witness = proof.normalizedSubsetProof;
  if (proof.childScopeHash !== context.scopeHash())
    return "attenuation_proof child_scope_hash does not match token scope";
  if (crypto.sha256(witness.normalizedParentScope) !== proof.parentScopeHash) {
    return "attenuation witness parent_scope_hash mismatch";
  }
  if (crypto.sha256(witness.normalizedChildScope) !== proof.childScopeHash) {
    return "attenuation witness child_scope_hash mismatch";
  }
  if (witness.subsetRelations?.some((relation) => !relation.subset)) {
    return "attenuation witness carries a non-subset relation";
  }
  try {
    const parentScope = parentScopeOf(proof);
    // Comparing two large scopes is work that a forger may not order. The signature fails next.
    return context.isSigned() ? subsetFault(token.scope, parentScope) : undefined;
  } catch (error) {
    if (error instanceof InputError)
      return `attenuation witness parent scope is invalid: ${error.message}`;
    throw error;
  }
}

export function parentScopeOf(proof: Proof): Scope {
  return ChioScope(parseJson(proof.normalizedSubsetProof.normalizedParentScope));
}

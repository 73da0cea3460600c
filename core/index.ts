// `capgate/core`. It imports nothing and uses no host global: the host passes in a clock and crypto.

export { type BudgetAdmission, type BudgetRefusal, BudgetRegistry } from "./budget-registry.ts";
export { SignatureClaim, verifySignature } from "./crypto/claim.ts";
export { CryptoFloor } from "./crypto/floor.ts";
export {
  type Algorithm,
  algorithmOf,
  type ClassicalAlgorithm,
  joinMaterial,
  normalizePublicKey,
  splitMaterial,
} from "./crypto/keys.ts";
export { type CryptoPort, hashJson, type Message, type SignatureCheck } from "./crypto/port.ts";
export { type Denial, type DenyCode, deny, denyThrown, messageOf } from "./denial.ts";
export {
  type Allowed,
  type Denied,
  denied,
  EVALUATION_STEPS,
  type EvaluateInput,
  type Evaluation,
  type EvaluationStep,
  evaluate,
  evaluateWithCryptoFloor,
  evaluateWithCryptoFloorAndBudgets,
  evaluateWithFullFloor,
  evaluateWithFullFloorAndRoot,
} from "./evaluate.ts";
export { type Guard, type GuardContext, type GuardStep, projectGuardResult } from "./guard.ts";
export { canonicalize, canonicalizeStrict } from "./json/canonical.ts";
export { type ParseOptions, parseJson } from "./json/parse.ts";
export {
  boolean,
  dictionary,
  expected,
  list,
  many,
  oneOf,
  optional,
  record,
  type Shape,
  type TypeOf,
  text,
  type U64,
  u16,
  u64,
  unsigned,
  withDefault,
} from "./json/shape.ts";
export {
  errorAt,
  InputError,
  isPlainObject,
  type Json,
  type JsonObject,
  LimitError,
  type Place,
  pointerTo,
  WholeDouble,
} from "./json/value.ts";
export { DEFAULT_LIMITS, type Limits } from "./limits.ts";
export * from "./predicates.ts";
export type { ToolCall, ToolCallRequest } from "./request.ts";
export { type Installation, RevocationSnapshot, RevocationView } from "./revocation.ts";
export {
  type GrantRejection,
  type MatchOptions,
  matchScope,
  type OpaqueArguments,
  type ScopeMatch,
  ScopeMatcher,
} from "./scope/match.ts";
export type { Cause, Miss } from "./scope/rule.ts";
export { ExaminedToken, type TokenSource } from "./token/examined.ts";
export {
  Attenuation,
  Constraint,
  type Link,
  Money,
  Operation,
  type Proof,
  Scope,
  TOKEN_SCHEMA,
  Token,
  type ToolGrant,
  WHOLE_SHARE,
} from "./token/format.ts";
export { readToken, tokenObjectToText, tokenSizeError } from "./token/read.ts";
export { bindingDigest, familyOwnerId } from "./token/root-binding.ts";
export { plainTokenText, signedLinkText, signedTokenText } from "./token/signed-text.ts";
export { delegableSubsetFault, subsetFault } from "./token/subset.ts";
export { Verdict } from "./verdict.ts";
export { signaturesNeeded } from "./verify/base.ts";
export type { Evidence, Policy, TrustedIssuers, VerifyInput } from "./verify/context.ts";
export * from "./verify/entry-points.ts";
export {
  negotiateProfiles,
  PeerProfile,
  profileFault,
  T1_DEFAULT_PROFILE,
  V1_DEFAULT_PROFILE,
} from "./verify/peer.ts";
export type { Verification, VerifiedCapability } from "./verify/pipeline.ts";

// `capgate/core`: the part of the core that the manual shows, with the types that it needs. It only
// re-exports, so that a class is the same one in every entry of the package.

// Deciding a call.

export {
  type AllowEvaluation,
  type Ancestor,
  DEFAULT_LIMITS,
  type Denial,
  type DenyCode,
  type DenyEvaluation,
  type EvaluateInput,
  type Evaluation,
  type EvaluationStep,
  evaluate,
  evaluateWithCryptoFloor,
  evaluateWithCryptoFloorAndBudgets,
  evaluateWithFullFloor,
  evaluateWithFullFloorAndRoot,
  type Guard,
  type GuardContext,
  type Limits,
  type ToolCall,
  Verdict,
} from "./index.ts";

// Verifying a token.

export {
  type CryptoFloor,
  type CryptoPort,
  type Evidence,
  ExaminedToken,
  type Message,
  type PeerProfile,
  type Policy,
  type SignatureCheck,
  type SignatureClaim,
  signaturesNeeded,
  type Token,
  type TokenSource,
  type TrustedIssuers,
  type Verification,
  type VerifiedCapability,
  type VerifyInput,
  verifyCapability,
  verifyCapabilityFull,
  verifyCapabilityFullWithRoot,
  verifyCapabilityWithFloor,
  verifyCapabilityWithFloorAndResolver,
  verifyCapabilityWithFloorAndTrustRoot,
  verifyCapabilityWithNegotiatedFloor,
  verifyCapabilityWithoutAdmission,
} from "./index.ts";

// Matching a scope.

export {
  type ArgumentMap,
  type ArgumentRule,
  type Cause,
  type Constraint,
  type GrantRejection,
  type MatchOptions,
  type Miss,
  matchScope,
  type OpaqueArguments,
  type Scope,
  type ScopeMatch,
  type ScopeMatcher,
  type ToolGrant,
} from "./index.ts";

// For an authority.

export {
  type BudgetAdmission,
  type BudgetAmount,
  BudgetRegistry,
  budgetChargeAdmits,
  budgetCommit,
  budgetIncrementAdmits,
  budgetPrecheck,
  dpopAdmits,
  dpopFreshnessValid,
  type GuardStep,
  guardPipelineAllows,
  type Installation,
  nonceAdmits,
  type RevocationSnapshot,
  RevocationView,
  receiptFieldsCoupled,
  revocationSnapshotDenies,
  type ShareFault,
} from "./index.ts";

// JSON.

export {
  canonicalize,
  canonicalizeStrict,
  InputError,
  type Json,
  type JsonObject,
  type ParseOptions,
  parseJson,
  stringifyJson,
  type U64,
  WholeDouble,
} from "./index.ts";

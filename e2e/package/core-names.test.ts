// `capgate/core` is a contract: a name that is added to it has to be kept, and shown in the manual.

import * as core from "capgate/core";
import ts from "typescript";
import { expect, test } from "vitest";
import * as bundle from "#core";

const names = (text) => text.trim().split(/\s+/);

const VALUES = names(`
  BudgetRegistry DEFAULT_LIMITS ExaminedToken InputError RevocationView Verdict WholeDouble
  budgetChargeAdmits budgetCommit budgetIncrementAdmits budgetPrecheck canonicalize
  canonicalizeStrict dpopAdmits dpopFreshnessValid evaluate evaluateWithCryptoFloor
  evaluateWithCryptoFloorAndBudgets evaluateWithFullFloor evaluateWithFullFloorAndRoot
  guardPipelineAllows matchScope nonceAdmits parseJson receiptFieldsCoupled
  revocationSnapshotDenies signaturesNeeded stringifyJson verifyCapability verifyCapabilityFull
  verifyCapabilityFullWithRoot verifyCapabilityWithFloor verifyCapabilityWithFloorAndResolver
  verifyCapabilityWithFloorAndTrustRoot verifyCapabilityWithNegotiatedFloor
  verifyCapabilityWithoutAdmission
`);

const TYPES = names(`
  AllowEvaluation Ancestor ArgumentMap ArgumentRule
  BudgetAdmission BudgetAmount Cause Constraint CryptoFloor CryptoPort
  Denial DenyCode DenyEvaluation EvaluateInput Evaluation EvaluationStep Evidence GrantRejection
  Guard GuardContext GuardStep Installation Json JsonObject Limits MatchOptions Message Miss
  OpaqueArguments ParseOptions PeerProfile Policy RevocationSnapshot Scope ScopeMatch ScopeMatcher
  ShareFault SignatureCheck SignatureClaim Token TokenSource ToolCall ToolGrant TrustedIssuers U64
  Verification VerifiedCapability VerifyInput
`);

test("capgate/core exports these values, and they are the bundle's own", () => {
  expect(Object.keys(core).sort()).toEqual(VALUES);
  const own = new Map(Object.entries(bundle));
  for (const [name, value] of Object.entries(core)) expect(value, name).toBe(own.get(name));
});

test("its declarations export those and these types", () => {
  const file = "dist/types/core/public.d.ts";
  const program = ts.createProgram([file], { module: ts.ModuleKind.NodeNext, types: [] });
  const checker = program.getTypeChecker();
  const declared = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(file)),
  );
  expect(declared.map(({ name }) => name).sort()).toEqual([...VALUES, ...TYPES].sort());
});

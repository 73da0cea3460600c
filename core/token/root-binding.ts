// What the aggregate budget and cumulative approval have in common: a root binding.

import { SignatureClaim } from "../crypto/claim.ts";
import { algorithmOf } from "../crypto/keys.ts";
import { type CryptoPort, labelled } from "../crypto/port.ts";
import type { Fault } from "../fault.ts";
import type { U64 } from "../json/shape.ts";
import type { AggregateBinding, CumulativeBinding, Token } from "./format.ts";

export type RootBinding = AggregateBinding | CumulativeBinding;
type BindingBody = RootBinding["body"];

/** What validating a token needs of its examination. */
export interface ValidationContext {
  readonly token: Token;
  readonly crypto: CryptoPort;
  readonly usesCumulativeApproval: boolean;
  scopeHash(): string;
  isSigned(): boolean;
  isBindingSigned(binding: RootBinding): boolean;
}

/** The one fault of validation that Chio does not word as an attenuation violation. */
export const BAD_BINDING_SIGNATURE = Symbol();
export type BindingFault = Fault | typeof BAD_BINDING_SIGNATURE;

function isAggregate(body: BindingBody): boolean {
  return "max_invocations" in body;
}

function label(body: BindingBody, purpose: string): string {
  return `chio.${isAggregate(body) ? "aggregate-budget" : "cumulative-approval"}-${purpose}.v1`;
}

export function signedBindingText(body: BindingBody): string {
  return labelled(label(body, "root"), body);
}

export function bindingClaim(binding: RootBinding): SignatureClaim {
  return new SignatureClaim(binding.body.root_issuer, binding.signature, () =>
    signedBindingText(binding.body),
  );
}

export function bindingDigest(crypto: CryptoPort, binding: RootBinding): string {
  return crypto.sha256(labelled(label(binding.body, "root-binding-digest"), binding));
}

/** The id under which an authority keeps the budget that a root and its children share. */
export function familyOwnerId(crypto: CryptoPort, binding: RootBinding): string {
  return crypto.sha256(labelled(label(binding.body, "family-key"), binding.body));
}

export function bindingFault(context: ValidationContext, binding: RootBinding): BindingFault {
  const feature = isAggregate(binding.body) ? "aggregate budget" : "cumulative approval";
  if (binding.body.schema !== label(binding.body, "root")) {
    return `unsupported ${feature} root schema ${binding.body.schema}`;
  }
  if (binding.algorithm !== undefined && binding.algorithm !== algorithmOf(binding.signature)) {
    return `${feature} root signature algorithm does not match its envelope`;
  }
  return context.isBindingSigned(binding) ? undefined : BAD_BINDING_SIGNATURE;
}

/** Whether the binding names this token as its root and commits to it. */
export function bindsRoot({ token, crypto }: ValidationContext, { body }: RootBinding): boolean {
  return (
    body.root_capability_id === token.id &&
    body.root_issuer === token.issuer &&
    body.root_subject === token.subject &&
    body.root_expires_at === token.expires_at &&
    body.root_capability_hash === rootCommitment(crypto, body, token.issued_at)
  );
}

/** The `root_capability_hash` that the rest of a body calls for. */
export function rootCommitment(crypto: CryptoPort, body: BindingBody, issuedAt: U64): string {
  const commitment = {
    ...body,
    schema: undefined,
    root_capability_hash: undefined,
    root_issued_at: issuedAt,
    aggregate_scope: isAggregate(body) ? "delegation_family" : undefined,
  };
  return crypto.sha256(labelled(label(body, "root-commitment"), commitment));
}

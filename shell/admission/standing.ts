// What can change at any moment. It is checked first, again before a commit, and before each dispatch.

import { deny, hashJson, type Token } from "#core";
import { backend } from "#platform";
import { type FrozenCall, hashOfCall, type StoredAction } from "../store/actions.ts";
import type { AgentRegistration } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { Denied } from "./denied.ts";

export const UNVERIFIED = "capability verification failed: ";

/** Requests being decided at once. */
const MOST_ADMISSIONS = 1024;

export function unavailable(gate: string): Denied {
  return new Denied("availability", `shell unavailable: ${gate}`);
}

export function checkRunning({ settings }: Tenant): void {
  const halt = settings.halt();
  if (halt === "emergency_stop") throw new Denied("emergency_stop", "kernel emergency stop active");
  if (halt !== undefined) throw unavailable("integrity latch");
}

export function checkLoad({ turns }: Tenant): void {
  if (turns.size > MOST_ADMISSIONS) throw unavailable("overload");
}

export function checkRevocation({ tokens }: Tenant, token: Token): void {
  if (tokens.isRevoked(token.id))
    throw new Denied("revocation", `capability has been revoked: ${token.id}`);
  for (const { capability_id: id } of token.delegation_chain ?? []) {
    if (tokens.isRevoked(id))
      throw new Denied("revocation", `delegation chain revoked at ancestor ${id}`);
  }
}

/** An action is decided, approved and run under one policy and one catalog. */
export function checkConfiguration({ settings }: Tenant, action: StoredAction): void {
  const { policy_hash, catalog_hash } = settings.configuration;
  if (action.policy_hash !== policy_hash || action.catalog_hash !== catalog_hash) {
    const what = action.policy_hash === policy_hash ? "catalog" : "policy";
    throw new Denied("availability", `the ${what} has changed since the action was proposed`);
  }
}

/** If its sealed copy is lost, all that is left of a call is the redacted one. */
export function checkCall(action: StoredAction, call: FrozenCall): void {
  if (hashOfCall(call) !== action.call_hash)
    throw unavailable("the stored call is not the one that was admitted");
}

export function agentOf(tenant: Tenant, action: StoredAction): AgentRegistration {
  const key = tenant.keys.withId(action.key_id);
  if (key?.role === "agent") return key;
  throw new Denied("subject", "the agent's key has been removed");
}

/** Of all that admission reads from a key. Renewing its default token changes none of it. */
export function registrationHash({ subject, model, filesystem_roots }: AgentRegistration): string {
  return hashJson(backend, { subject, model, filesystem_roots });
}

/**
 * A child never outlives its ancestors, so its own expiry stands for theirs.
 *
 * @param admitted The registration that the call was judged under. A held one is judged again.
 */
export function checkStanding(
  tenant: Tenant,
  action: StoredAction,
  token: Token,
  admitted = action.registration_hash,
): void {
  checkRunning(tenant);
  if (tenant.now() >= token.expires_at)
    throw new Denied("capability", UNVERIFIED + deny("expired").reason);
  checkRevocation(tenant, token);
  const current = registrationHash(agentOf(tenant, action));
  if (current !== (admitted ?? current))
    throw new Denied("subject", "the agent's key has changed since the call was admitted");
  checkConfiguration(tenant, action);
}

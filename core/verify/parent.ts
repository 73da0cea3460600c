import type { Fault } from "../fault.ts";
import { isSameJson } from "../json/canonical.ts";
import type { ExaminedToken } from "../token/examined.ts";
import { delegableSubsetFault } from "../token/subset.ts";

/** The answer for a pair never changes, and the subset rule is too slow to repeat on each call. */
const knownParents = /* @__PURE__ */ new WeakMap<ExaminedToken, WeakSet<ExaminedToken>>();

/** Whether `parent` is the token that the child's last link names, and covers the child. */
export function parentageFault(child: ExaminedToken, parent: ExaminedToken): Fault {
  if (knownParents.get(child)?.has(parent)) return undefined;
  const fault = namingFault(child, parent) ?? coverFault(child, parent);
  if (fault === undefined) knownParents.set(child, new WeakSet([parent]));
  return fault;
}

function namingFault({ token }: ExaminedToken, examined: ExaminedToken): Fault {
  const parent = examined.token;
  const chain = token.delegation_chain ?? [];
  const last = chain.at(-1);
  if (last === undefined) return "the token is not delegated, so it has no parent";
  if (last.capability_id !== parent.id) return "its id is not the one that the last link names";
  if (last.delegator !== parent.subject) return "its subject did not sign the last link";
  if (last.scope_hash !== undefined && last.scope_hash !== examined.scopeHash()) {
    return "its scope is not the one that the last link names";
  }
  // Dropping the parent's links would hide its ancestors from whoever checks revocation.
  const keepsAncestors = (parent.delegation_chain ?? []).every(
    (link, index) => index < chain.length - 1 && isSameJson(link, chain[index]),
  );
  return keepsAncestors ? undefined : "the token's chain does not continue the parent's";
}

function coverFault({ token }: ExaminedToken, { token: parent }: ExaminedToken): Fault {
  if (token.issued_at < parent.issued_at) return "the token is valid before its parent is";
  if (token.expires_at > parent.expires_at) return "the token outlives its parent";
  return delegableSubsetFault(token.scope, parent.scope);
}

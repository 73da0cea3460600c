// Whether each token that a holder delegated follows from its parent. No two scopes are compared:
// every token has to cover each call, so a child can only narrow, whatever it says.

import type { Fault } from "../fault.ts";
import { quoteName } from "../text.ts";
import { CAPGATE_SCHEMA, type Token } from "./format.ts";
import { allowsDelegation } from "./subset.ts";

/** The first fault from the root down. */
export function lineageFault(token: Token): Fault {
  const { parent } = token;
  if (parent === undefined) return undefined;
  const fault = linkFault(token, parent);
  return lineageFault(parent) ?? (fault && `the token ${quoteName(token.id)} ${fault}`);
}

function linkFault(child: Token, parent: Token): Fault {
  if (parent.schema !== CAPGATE_SCHEMA) return `has a parent whose schema is not ${CAPGATE_SCHEMA}`;
  if (!allowsDelegation(parent.scope)) return "has a parent with no grant that has delegate";
  if (child.issuer !== parent.subject) return "was not issued by its parent's subject";
  if (child.expires_at > parent.expires_at) return "outlives its parent";
  return isChildId(child.id, parent.id)
    ? undefined
    : "needs an id that is its parent's, a /, and 1 to 64 of A-Za-z0-9_-";
}

/** So a holder cannot take the id of a token outside its own family, nor escape a revocation. */
export function isChildId(id: string, parentId: string): boolean {
  return id.startsWith(parentId) && /^\/[\w-]{1,64}$/.test(id.slice(parentId.length));
}

// What an action records of a token that holders delegated.

import type { ExaminedToken } from "#core";
import type { ActionChainEntry } from "../../host/shell-client/action.ts";

/**
 * A holder can name anyone as a child's subject, so a subject is recorded only if it took part: it
 * signed the next token, or its agent key made the call. None of this holds until the chain verifies.
 */
export function chainOf(presented: ExaminedToken, agent: string): ActionChainEntry[] | undefined {
  if (presented.token.parent === undefined) return undefined;
  return presented.lineage.map(({ token }) => ({
    capability_id: token.id,
    issuer_hex: token.issuer,
    subject_hex: token !== presented.token || token.subject === agent ? token.subject : null,
  }));
}

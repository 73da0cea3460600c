import { normalizePublicKey } from "../crypto/keys.ts";
import { type Denial, subcodeOf } from "../denial.ts";
import type { DenyEvaluation } from "../evaluate.ts";
import { quoteName } from "../text.ts";
import type { ExaminedToken } from "../token/examined.ts";
import type { Token } from "../token/format.ts";
import type { Evaluated } from "./evaluated.ts";
import type { TokenOutcome } from "./findings.ts";
import { type Hints, scopeHints } from "./scope-hints.ts";

const FIX_THE_CALL = "Fix the call where the reason says.";

export function hintsFor(
  denial: DenyEvaluation,
  evaluated: Evaluated,
  failed: TokenOutcome | undefined,
): Hints {
  const { call, options } = evaluated;
  if (denial.code === "out_of_scope" && failed && call) return scopeHints(failed, call, options);
  return { operator: operatorHint(denial, evaluated), caller: callerHint(denial, evaluated) };
}

function callerHint(
  { code }: DenyEvaluation,
  { capability, now = 0 }: Evaluated,
): string | undefined {
  if (code === "malformed_call") return FIX_THE_CALL;
  if (capability === undefined) return undefined;
  if (code === "limit_exceeded") return "Send less in one call.";
  return code === "not_yet_valid" ? `Try again in ${span(startOf(capability) - now)}.` : undefined;
}

function operatorHint(denial: DenyEvaluation, evaluated: Evaluated): string {
  const { capability, call, hasParent, now = 0 } = evaluated;
  if (denial.code === "limit_exceeded")
    return "Send less, or raise the limit in the limits option.";
  if (denial.code === "malformed_call") return FIX_THE_CALL;
  if (capability === undefined && denial.code === "invalid_parent")
    return "Send the parent whole and unedited.";
  if (capability === undefined || call === undefined)
    return "Send the token whole and unedited, and the call without extensions.";
  const { token } = capability;
  switch (denial.code) {
    case "untrusted_issuer":
      return `Get a token from a trusted issuer, or, if you know the key ${capability.root.token.issuer}, add it to trustedIssuers.`;
    case "invalid_signature":
      return capability.lineage.some(({ signatureAlgorithm }) => signatureAlgorithm === "hybrid")
        ? "A hybrid signature needs capgate/pq. If that is in use, the token was changed."
        : "The token was changed after it was signed. Use it as issued, or issue a new one.";
    case "not_yet_valid":
      return `It starts in ${span(startOf(capability) - now)}. Wait, or check both clocks: no skew is allowed.`;
    case "expired":
      return now > 1e11
        ? "The clock seems to give milliseconds; it must give seconds."
        : `It expired ${span(now - Number(token.expires_at))} ago. Get a new token.`;
    case "crypto_floor_rejected":
      return subcodeOf(denial) === "hybrid_not_permitted"
        ? 'Set cryptoFloor to "allow_hybrid", in capgate/pq.'
        : "Sign with an algorithm that cryptoFloor allows.";
    case "subject_mismatch":
      return normalizePublicKey(call.agent_id ?? "") === token.subject
        ? "Write agent_id in lower case, without 0x."
        : `This token is for the agent ${token.subject}. Get one for the caller.`;
    case "constraint_unsupported":
    case "feature_unsupported": {
      const isParents = denial.match !== undefined && denial.match.refusal === undefined;
      return `${isParents ? "The constraint is the parent's. " : ""}Send the call to an authority that can decide it, or use a token without it.`;
    }
    case "internal_error":
      return "Check the clock and the platform's crypto.";
    default:
      return delegationHint(denial, token, hasParent);
  }
}

function delegationHint(denial: Denial, token: Token, hasParent: boolean): string {
  const { code } = denial;
  const subcode = subcodeOf(denial);
  const parentId = token.delegation_chain?.at(-1)?.capability_id;
  if (parentId === undefined && code === "invalid_parent") return "Leave the parent out.";
  const lacksParent = !hasParent && subcode === "no_ancestor";
  if (parentId !== undefined && (lacksParent || code === "invalid_parent")) {
    return `Present the valid token ${quoteName(parentId)} as this one's parent.`;
  }
  if (lacksParent || subcode === "other_trust_root")
    return "Check the issuer's scope hash in trustRoots.";
  if (code === "budget_split_rejected") return "Delegate a smaller share.";
  return "The fault is in the token as it was signed. Issue a new one.";
}

function startOf({ lineage }: ExaminedToken): number {
  return Math.max(...lineage.map(({ token }) => Number(token.issued_at)));
}

function span(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86_400)} days`;
}

import {
  anyJson,
  CAPGATE_SCHEMA,
  DEFAULT_LIMITS,
  type Denial,
  detailOf,
  dictionary,
  type Evidence,
  evaluateWithFullFloorAndRoot,
  expected,
  list,
  optional,
  PeerProfile,
  type Policy,
  parseJson,
  record,
  type Shape,
  text,
  u64,
  type VerifiedCapability,
  type VerifyInput,
  verifyCapabilityFullWithRoot,
  withDefault,
} from "#core";
import { backend } from "#platform";
import { approvalExtensionIn } from "../../host/kernel/call.ts";
import {
  DEFAULT_CACHE_BYTES,
  parentBudgets,
  registryOf,
  systemClock,
} from "../../host/kernel/options.ts";
import { TokenCache, type TokenEntry } from "../../host/kernel/token-cache.ts";
import { toWireVerdict, type WireVerdict } from "../../host/kernel/wire-verdict.ts";
import { fail, failingAs } from "./errors.ts";
import { decodeIssuers, keysInAuthorityText } from "./keys.ts";

/** One for all callers: it holds parses and signatures, which do not depend on whom a call trusts. */
const tokens = /* @__PURE__ */ new TokenCache(backend, {
  ...DEFAULT_LIMITS,
  cacheBytes: DEFAULT_CACHE_BYTES,
});

const token: Shape<TokenEntry> = (value, place) =>
  typeof value === "string" && /^\s*\{/.test(value)
    ? tokens.read(value)
    : expected("token, a JSON object", value, place);

const contextFields = {
  trusted_issuers_hex: list(text),
  clock_override_unix_secs: optional(u64),
  peer_capabilities: optional(PeerProfile),
  direct_root_capability: optional(token),
  capability_trust_roots: withDefault(dictionary(text), {}),
  parent_budget_snapshots: withDefault(parentBudgets("drop"), []),
};

const VerifyRequest = /* @__PURE__ */ record({ ...contextFields, token }, "drop");
type Context = Omit<ReturnType<typeof VerifyRequest>, "token">;

const EvaluateRequest = /* @__PURE__ */ record(
  {
    ...contextFields,
    capability: token,
    session_filesystem_roots: optional(list(text)),
    request: record(
      {
        request_id: text,
        tool_name: text,
        server_id: text,
        agent_id: text,
        arguments: anyJson,
        governed_intent: optional(anyJson),
        approval_token: optional(anyJson),
        approval_tokens: withDefault(list(anyJson), []),
        threshold_approval_proposal: optional(anyJson),
        supplemental_authorization: optional(anyJson),
      },
      "drop",
    ),
  },
  "drop",
);

function readRequest<T>(shape: Shape<T>, label: string, json: string): T {
  const keepAsText = ["capability", "token", "direct_root_capability"];
  return failingAs("invalid_json_input", `${label}: `, () =>
    shape(parseJson(text(json), { keepAsText })),
  );
}

/** Runs an entry point under the request's own trust and time, and caches what verified. */
function run<Result>(
  capability: TokenEntry,
  context: Context,
  enter: (input: VerifyInput, policy: Policy, evidence: Evidence) => Result,
): Result {
  const {
    clock_override_unix_secs: now,
    capability_trust_roots: roots,
    direct_root_capability: root,
  } = context;
  const trustedIssuers = decodeIssuers(context.trusted_issuers_hex);
  const budgets = failingAs("invalid_budget_snapshot", "", () =>
    registryOf(context.parent_budget_snapshots),
  );
  const result = enter(
    {
      capability: capability.examined,
      trustedIssuers,
      clock: now === undefined ? systemClock : () => Math.min(Number(now), Number.MAX_SAFE_INTEGER),
      crypto: backend,
    },
    { peer: context.peer_capabilities, trustRoot: (issuer) => roots[issuer], budgets },
    { directRoot: root?.examined },
  );
  if ((result as { verified?: object }).verified)
    for (const each of [capability, root]) tokens.keep(each);
  return result;
}

/** A deny is returned. Only a request that cannot be evaluated throws. */
export function evaluate(requestJson: string): WireVerdict {
  const { capability, request, ...context } = readRequest(
    EvaluateRequest,
    "evaluate request",
    requestJson,
  );
  if (approvalExtensionIn(request) !== undefined) {
    fail(
      "unsupported_authorization_extension",
      "browser portable evaluation cannot authenticate governed approvals or supplemental authorization",
    );
  }
  return toWireVerdict(
    run(capability, context, (input, policy, evidence) =>
      evaluateWithFullFloorAndRoot({ ...input, request }, policy, evidence),
    ),
  );
}

/** @param authority One key in hex, or a JSON array of them. */
export function verify_capability(tokenJson: string, authority: string): VerifiedCapability {
  const trusted_issuers_hex = keysInAuthorityText(authority);
  const capability = failingAs("invalid_json_input", "verify_capability token: ", () =>
    token(tokenJson),
  );
  return verified(capability, {
    trusted_issuers_hex,
    capability_trust_roots: {},
    parent_budget_snapshots: [],
  });
}

export function verify_capability_with_context(requestJson: string): VerifiedCapability {
  const { token: capability, ...context } = readRequest(
    VerifyRequest,
    "verify_capability request",
    requestJson,
  );
  return verified(capability, context);
}

/** The binding's words for a failure, where they differ from the evaluator's. */
function messageFor(denial: Denial): string {
  switch (denial.code) {
    case "untrusted_issuer":
      return "capability issuer is not in the trusted set";
    case "invalid_signature":
      return "capability signature did not verify";
    case "not_yet_valid":
      return "capability is not yet valid (clock is before issued_at)";
    case "expired":
      return "capability has expired (clock is at or after expires_at)";
    case "budget_split_rejected":
      return `capability rejected by sibling-sum budget split: ${detailOf(denial)}`;
    default:
      return denial.reason;
  }
}

function verified(capability: TokenEntry, context: Context): VerifiedCapability {
  // A Chio program would read the scope without its argument rules, `ask` and denied tools.
  if (capability.examined.token.schema === CAPGATE_SCHEMA) {
    fail(
      "capability_verification_failed",
      `the scope of a ${CAPGATE_SCHEMA} token cannot be read as one of Chio's; use evaluate`,
    );
  }
  const verification = run(capability, context, verifyCapabilityFullWithRoot);
  // A copy, because the scope belongs to the cached token.
  if (verification.ok) return structuredClone(verification.verified);
  return fail("capability_verification_failed", messageFor(verification));
}

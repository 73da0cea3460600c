// A new action. Admission decides, and the action is first stored in the state that follows from
// that: queued, awaiting approval or denied. Each is one transaction.

import { InputError } from "#core";
import { randomHex } from "../../host/crypto/bytes.ts";
import { type ActionChainEntry, RISKS } from "../../host/shell-client/action.ts";
import { type AdmissionDeps, admit, type PassedCall } from "../admission/admit.ts";
import { type RepeatCheck, readOffer } from "../admission/check-token.ts";
import { asCheckFailed } from "../admission/checks.ts";
import { takeBudgetAndDecide } from "../admission/decision.ts";
import type { Quotas } from "../admission/quotas.ts";
import { checkLoad, checkRunning } from "../admission/recheck.ts";
import { listedOperation } from "../admission/target.ts";
import { type ProposalDeps, signProposal } from "../approval/proposal.ts";
import type { KeyedMutex } from "../concurrency/keyed-mutex.ts";
import { CREDENTIALS } from "../guards/secrets.ts";
import { redactAgain, redactCall, redactText } from "../redaction/redact.ts";
import type { ActionStore } from "../store/actions.ts";
import type { EncryptedCalls } from "../store/encrypted-calls.ts";
import { type KeyOf, principalOf } from "../store/keys.ts";
import type { NoticeQueue } from "../store/notices.ts";
import { digestOf } from "../store/tokens.ts";
import { type AuthorizeDeps, authorize } from "./authorize.ts";
import type { ActionRequest, RecordedCall } from "./call.ts";
import { chainOf } from "./chain.ts";
import { endingByFailure } from "./close-unrun.ts";
import { type ReceiptDeps, receiptFor } from "./receipts.ts";
import type {
  DeniedAction,
  PendingApprovalAction,
  ProposedAction,
  QueuedAction,
  StoredAction,
  TokenReference,
} from "./states.ts";
import { receivedEntry, verdictEntry } from "./trace.ts";
import { clip, truncateCall, truncateEnding } from "./truncate.ts";

export interface ProposeDeps extends AdmissionDeps, AuthorizeDeps, ProposalDeps, ReceiptDeps {
  readonly actions: ActionStore;
  readonly encryptedCalls: EncryptedCalls;
  readonly notices: NoticeQueue;
  readonly locks: KeyedMutex;
  readonly quotas: Quotas;
}

/** @throws {LimitReached} */
export function propose(...given: Parameters<typeof admitOrDeny>): Promise<StoredAction> {
  const [{ quotas }, key] = given;
  return quotas.withNewAction(principalOf(key), () => admitOrDeny(...given));
}

/** @param repeat Set if the token has been judged already. A failure is then only to be recorded. */
async function admitOrDeny(
  deps: ProposeDeps,
  key: KeyOf<"agent">,
  request: ActionRequest,
  callHash: string,
  repeat?: RepeatCheck,
): Promise<StoredAction> {
  const { call, gate } = request;
  checkRequestId(request.request_id);
  const claimed = { ...call, gate };
  const first = deps.settings.configuration;
  const recorded = redactCall(first, claimed);
  const proposed = proposedAction(deps, key, request, callHash);
  let capability: TokenReference | undefined;
  let chain: ActionChainEntry[] | undefined;
  try {
    checkRunning(deps.settings);
    checkLoad(deps.locks);
    const offer = { ...readOffer(key, request.credentials), isProven: repeat !== undefined };
    const { examined } = offer.capability;
    capability = { id: examined.token.id, digest: digestOf(examined) };
    chain = chainOf(examined, key.subject);
    if (repeat?.failure) throw repeat.failure;
    const withToken = { ...proposed, capability, chain };
    return await admit(deps, withToken, call, offer, (passed) => {
      if (recorded.redacted) deps.encryptedCalls.add(proposed.id, call);
      return storeAdmitted(deps, withToken, passed, recorded);
    });
  } catch (error) {
    const failure = asCheckFailed(error);
    const { configuration } = deps.settings;
    // A token that did not verify is any text of the caller's.
    if (capability && failure.check === "capability") {
      capability = { ...capability, id: redactText(configuration, capability.id) };
      chain = undefined;
    }
    const ending = endingByFailure(configuration, proposed, claimed, failure);
    const { changes, outcome } = truncateEnding(ending);
    const denied: DeniedAction = {
      ...proposed,
      ...changes,
      status: "denied",
      decision: "deny",
      capability: capability && { ...capability, id: clip(capability.id) },
      chain: chain?.map((each) => ({ ...each, capability_id: clip(each.capability_id) })),
    };
    // The policy may have gained a pattern for secrets while a guard ran.
    const redacted = configuration === first ? recorded : redactAgain(configuration, recorded);
    const shown = truncateCall(redacted);
    const receipt = receiptFor(deps, denied, shown, outcome);
    const trace = [receivedEntry(denied, shown), verdictEntry(denied, { receipt })];
    return deps.database.transaction(() =>
      deps.actions.transition(proposed, "deny", denied, ...trace),
    );
  }
}

/** An action is found by this id, so it is stored as it is. */
function checkRequestId(id = ""): void {
  const found = CREDENTIALS.find(([, credential]) => credential.test(id));
  if (found) throw new InputError(`request_id holds ${found[0]}`);
}

function storeAdmitted(
  deps: ProposeDeps,
  proposed: ProposedAction & { readonly capability: TokenReference },
  passed: PassedCall,
  recorded: RecordedCall,
): QueuedAction | PendingApprovalAction {
  const { decision, checks, hold, isOverThreshold } = takeBudgetAndDecide(deps.ledger, passed);
  const [{ index: grant_index }, ...below] = passed.grants;
  const descendant_grants = below.length > 0 ? below.map(({ index }) => index) : undefined;
  const admitted = { ...proposed, checks, grant_index, descendant_grants };
  const principal = proposed.authenticated_principal;
  if (decision === "allow") {
    deps.quotas.checkQueue({ actuator: passed.call.server_id, principal });
    const queued: QueuedAction = { ...admitted, decision, ...authorize(deps, passed, hold) };
    const trace = [receivedEntry(queued, recorded), verdictEntry(queued)];
    return deps.actions.transition(proposed, "allow", queued, ...trace);
  }

  deps.quotas.checkHeld(principal);
  const { proposal, routeName, route, approvers, intent } = signProposal(deps, passed);
  const pending: PendingApprovalAction = {
    ...admitted,
    status: "pending_approval",
    decision,
    hold,
    evidence: passed.evidence,
    review_route: routeName,
    proposal,
    eligible: approvers,
    due_at: proposal.proposal_deadline,
  };
  if (route.webhook) deps.notices.add(pending.id, deps.clock.exact());
  // Chio's receipts have no pending decision. This one outlasts a rejection, so it is redacted.
  const reason = isOverThreshold ? "cumulative approval required" : "approval required";
  const receipt = receiptFor(deps, pending, redactCall(deps.settings.configuration, passed.call), {
    decision: { verdict: "deny", guard: "kernel", reason },
    approval: "approval_required",
    result: proposal,
  });
  const built_intent = passed.call.governed_intent ? undefined : intent;
  const verdict = verdictEntry(pending, { proposal, approvers, built_intent, receipt });
  const trace = [receivedEntry(pending, recorded), verdict];
  return deps.actions.transition(proposed, "request_approval", pending, ...trace);
}

function proposedAction(
  { settings, clock }: ProposeDeps,
  key: KeyOf<"agent">,
  { call, request_id }: ActionRequest,
  call_hash: string,
): ProposedAction {
  const { policy, catalog, policy_hash, catalog_hash } = settings.configuration;
  const risks = [listedOperation(catalog, call)?.risk, call.risk];
  // Ids in order of time keep the newest rows of each index together.
  const id = `act_${Date.now().toString(16).padStart(12, "0")}${randomHex(10)}`;
  return {
    id,
    request_id: request_id ?? id,
    status: "proposed",
    decision: null,
    checks: [],
    blocking_reasons: [],
    effective_risk: RISKS.findLast((each) => risks.includes(each)) ?? "low",
    approval_required_at: policy.approval_required_at,
    review_route: null,
    authenticated_principal: principalOf(key),
    policy_hash,
    catalog_hash,
    audit_ref: "",
    created_at: clock.now(),
    proposal: null,
    result: null,
    key_id: key.id,
    call_hash,
    is_joinable: request_id === undefined,
    evidence: [],
    hold: {},
    approvals: [],
    attempts: 0,
    due_at: null,
    event_hashes: [],
  };
}

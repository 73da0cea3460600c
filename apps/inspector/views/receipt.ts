import { hashJson, isSameJson, type JsonObject, type Receipt } from "#core";
import { backend } from "#platform";
import type { ReceiptReport } from "../../../adapters/browser/public.ts";
import { type Child, el, facts } from "../dom.ts";
import { dateText, jsonView } from "../format.ts";
import { isRedacted, mayBeRedactionOf, REDACTED } from "./redacted.ts";
import { banner, stepView } from "./verdict.ts";

type Members = Readonly<Record<string, unknown>>;

/** @param around The other members of the action that the receipt came in. Nobody signed those. */
export function receiptView(
  receipt: Receipt,
  report: ReceiptReport,
  around?: Members,
): HTMLElement {
  const { decision } = receipt;
  const added = report.unsigned_members;
  const agreement = around ? agreementOf(around, receipt) : new Map<string, boolean>();
  const names = Object.keys(around ?? {});
  const edited = names.filter((name) => agreement.get(name) === false);
  const unsigned = names.filter((name) => !agreement.has(name));
  const title = around ? "Genuine receipt, in an unsigned action" : "Genuine receipt";
  const doubt =
    report.signature_valid && added.length > 0
      ? "It has members that its signer did not sign."
      : "Nothing that it says can be relied on.";
  return el(
    "section.card.flush",
    report.ok && edited.length === 0
      ? banner("plain", title, meaningOf(receipt, report), [report.result])
      : banner("bad", "Not verified", doubt, []),
    el(
      "ol.steps",
      check("Id", report.receipt_id_valid, "The hash of its contents", "Its contents were changed"),
      check("Signature", report.signature_valid, "Made by the key that it names", "Not valid"),
      check("Parameters", report.parameter_hash_valid, "They fit their hash", "They were changed"),
      check("Members", added.length === 0, "None was added", `Not signed: ${added.join(", ")}`),
      check("Signer", report.signer_trusted, "A trusted key", "Not among the trusted signers"),
      edited.length > 0 &&
        stepView("Action", "failed", `The receipt contradicts its ${edited.join(", ")}`),
      unsigned.length > 0 &&
        stepView("Action", "idle", `Not signed, so not verified: ${unsigned.join(", ")}`),
    ),
    el(
      "div.body",
      facts({
        Call: el("code", `${receipt.tool_server}/${receipt.tool_name}`),
        Decision: [report.decision, decision && "reason" in decision && `: ${decision.reason}`],
        Secrets: isRedacted(receipt) && REDACTED,
        Kind: `${report.receipt_kind}, ${report.boundary_class}`,
        Time: dateText(receipt.timestamp),
        Capability: el("code", receipt.capability_id),
        Signer: el("code", report.signer_key_hex),
      }),
      jsonView("The call's parameters", receipt.action.parameters),
      jsonView("The report as JSON", report),
    ),
  );
}

function check(name: string, holds: boolean, passed: string, failed: string): Child {
  return stepView(name, holds ? "passed" : "failed", holds ? passed : failed);
}

/** Chio has no pending decision, so the shell records a held call as a deny. */
function isOfHeldCall({ metadata }: Receipt): boolean {
  const approval = (metadata as { threshold_approval?: JsonObject } | undefined)
    ?.threshold_approval;
  return approval?.state === "approval_required";
}

function meaningOf(receipt: Receipt, { authorized, result }: ReceiptReport): string {
  if (authorized)
    return "A trusted signer authorized this one call. That says nothing of any other.";
  const recorded = isOfHeldCall(receipt) ? "held for approval" : result;
  return `It is not an authorization. It records: ${recorded}.`;
}

/** For each member of a shell's action that its receipt settles, whether the two agree. */
function agreementOf(action: Members, receipt: Receipt): Map<string, boolean> {
  const metadata = receipt.metadata as JsonObject | undefined;
  const signed = Object.entries({
    id: metadata?.action_id,
    request_id: metadata?.request_id,
    authenticated_principal: receipt.actor_chain?.[0]?.actor_id,
    actuator: receipt.tool_server,
    operation: receipt.tool_name,
    parameters: receipt.action.parameters,
  }).filter(([, value]) => value !== undefined);
  const agreement = new Map(signed.map(([name, value]) => [name, isSameJson(action[name], value)]));
  // The shell shows a held call whole to its approvers, and redacts an old one that never ran.
  const [shown, recorded] = [action.parameters, receipt.action.parameters];
  const differsBySecrets =
    !agreement.get("parameters") &&
    (isRedacted(receipt) ? mayBeRedactionOf(recorded, shown) : mayBeRedactionOf(shown, recorded));
  if (differsBySecrets) agreement.delete("parameters");
  const content = isOfHeldCall(receipt) ? "proposal" : "result";
  agreement.set(content, hashJson(backend, action[content] ?? null) === receipt.content_hash);
  // A receipt says whether the call was executed, but not which other status it has.
  const wasAllowed = receipt.decision?.verdict === "allow";
  if (wasAllowed || action.status === "executed")
    agreement.set("status", wasAllowed && action.status === "executed");
  return agreement;
}

import { isPlainObject, type JsonObject, messageOf, type Receipt } from "#core";
import { backend } from "#platform";
import { type AuditExport, verifyAuditOn } from "../../../host/shell-client/index.ts";
import { el, facts } from "../dom.ts";
import { dateText, jsonView } from "../format.ts";
import { isRedacted, REDACTED } from "./redacted.ts";
import { banner } from "./verdict.ts";

/** A shell's audit export, checked as `capgate verify-audit` checks it. */
export function auditView(given: object, keys: readonly string[]): HTMLElement {
  const fault = faultOf(given, keys);
  if (fault !== null)
    return el(
      "section.card.flush",
      banner("bad", "Not verified", `This export fails: ${fault}.`, []),
    );

  const { events, head } = given as AuditExport;
  const last = events.at(-1);
  const { actuator, operation, parameters = null, redacted } = callIn(events);
  const { status } = Object(last?.data) as JsonObject;
  const meaning = `A trusted shell signed exactly these ${events.length} events. A later export may have more.`;
  return el(
    "section.card.flush",
    banner("plain", "Genuine audit export", meaning, [`${status}`]),
    el(
      "div.body",
      facts({
        Call: el("code", `${actuator}/${operation}`),
        Secrets: redacted === true && REDACTED,
        Status: last && `${status}, as of ${dateText(last.at)}`,
        Action: el("code", head.action_id),
        Signer: el("code", head.kernel_key),
      }),
      jsonView("The call's parameters", parameters),
      jsonView("The events", events),
    ),
  );
}

/** The first event has a call's secrets redacted. The receipt of one that was sent has it whole. */
function callIn(events: AuditExport["events"]): Readonly<Record<string, unknown>> {
  const receipts = events.map(({ data }) => (Object(data) as { receipt?: Receipt }).receipt);
  const receipt = receipts.findLast(isPlainObject);
  if (receipt === undefined) return Object(events[0]?.data);
  return {
    actuator: receipt.tool_server,
    operation: receipt.tool_name,
    parameters: receipt.action.parameters,
    redacted: isRedacted(receipt),
  };
}

/** An added or a missing member makes the export unreadable, which is an edit like any other. */
function faultOf(given: object, keys: readonly string[]): string | null {
  try {
    return verifyAuditOn(backend, given, new Set(keys)).fault;
  } catch (error) {
    return messageOf(error);
  }
}

import { Receipt, readDocument } from "capgate/core";
import { generateKey, type ReceiptReport, signReceipt, verifyReceipt } from "../../index.ts";
import { announce, byId, el, facts, fill, onSubmit, problem, turns } from "../dom.ts";
import { readField, readKeys } from "../fields.ts";
import { dateText, jsonView, pretty } from "../format.ts";
import { banner, stepView } from "../views/verdict.ts";
import { showTab } from "./tabs.ts";

const takeTurn = turns();

export function startReceipts(): void {
  onSubmit("receipt-form", verify);
  byId("receipt-form").oninput = verify;
  byId("receipt-example").onclick = showExample;
}

export function openReceipt(text: string): Promise<void> {
  byId("receipt").value = text;
  showTab("receipts");
  return verify();
}

async function verify(): Promise<void> {
  const isLatest = takeTurn();
  const result = byId("receipt-result");
  try {
    const receipt = readField("receipt", (text) => readDocument(Receipt, text));
    const report = await verifyReceipt(byId("receipt").value, readField("signers", readKeys));
    if (isLatest()) fill(result, reportView(receipt, report));
  } catch (error) {
    if (isLatest()) fill(result, problem("Nothing was verified", error));
  }
}

function reportView(receipt: Receipt, report: ReceiptReport): HTMLElement {
  const title = report.ok ? "Genuine receipt" : "Not verified";
  const meaning = report.authorized
    ? "A trusted signer authorized this one call. That says nothing of any other."
    : `It is not an authorization. It records: ${report.result}.`;
  const check = (name: string, holds: boolean, passed: string, failed: string): HTMLElement =>
    stepView(name, holds ? "passed" : "failed", holds ? passed : failed);
  const { decision } = receipt;
  announce(title);
  return el(
    "section.card.flush",
    report.ok
      ? banner("plain", title, meaning, [report.result])
      : banner("bad", title, "Nothing that it says can be relied on.", []),
    el(
      "ol.steps",
      check("Id", report.receipt_id_valid, "The hash of its contents", "Its contents were changed"),
      check("Signature", report.signature_valid, "Made by the key that it names", "Not valid"),
      check("Parameters", report.parameter_hash_valid, "They fit their hash", "They were changed"),
      check("Signer", report.signer_trusted, "A trusted key", "Not among the trusted signers"),
    ),
    el(
      "div.body",
      facts({
        Call: el("code", `${receipt.tool_server}/${receipt.tool_name}`),
        Decision: [report.decision, decision && "reason" in decision && `: ${decision.reason}`],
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

async function showExample(): Promise<void> {
  const { privateKey, publicKey } = await generateKey();
  const receipt = await signReceipt(
    {
      id: "example",
      timestamp: Math.floor(Date.now() / 1000),
      capability_id: "cap-example",
      tool_server: "fs",
      tool_name: "read_file",
      action: { parameters: { path: "/workspace/notes.txt" } },
      decision: { verdict: "allow" },
      receipt_kind: "mediated_decision",
      boundary_class: "prevent",
      tool_origin: "caller_executed",
      redaction_mode: "none",
      policy_hash: "example",
      trust_level: "mediated",
    },
    { key: privateKey },
  );
  byId("signers").value = publicKey;
  await openReceipt(pretty(receipt));
}

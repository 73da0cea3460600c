import { InputError, isPlainObject, parseJson, Receipt } from "#core";
import { generateKey, signReceipt, verifyReceipt } from "../../../adapters/browser/public.ts";
import { announce, byId, fill, latestRunTracker, onSubmit, problem } from "../dom.ts";
import { readField } from "../fields.ts";
import { pretty } from "../format.ts";
import { refuseHybrid } from "../tokens.ts";
import { readKeys, TRUST } from "../trust.ts";
import { auditView } from "../views/audit.ts";
import { receiptView } from "../views/receipt.ts";

const startRun = latestRunTracker();

export function startReceipts(): void {
  onSubmit("receipt-form", verify);
  byId("receipt-form").oninput = () => {
    TRUST.signers.follow(byId("receipt").value);
    verify();
  };
  byId("receipt-example").onclick = showExample;
}

async function verify(): Promise<void> {
  const isLatest = startRun();
  const view = await verifiedView().catch((error) => problem("Nothing was verified", error));
  if (!isLatest()) return;
  fill(byId("receipt-result"), view);
  announce(view.querySelector("h2")?.textContent ?? "");
}

async function verifiedView(): Promise<HTMLElement> {
  const given = readField("receipt", (text) => parseJson(text));
  const keys = readField("signers", readKeys);
  const members = isPlainObject(given) ? given : {};
  // A receipt stays one, whatever has been added to it.
  const isBare = "kernel_key" in members || "signature" in members;
  if (!isBare && ("events" in members || "head" in members)) return auditView(members, keys);
  const { receipt: inner, ...around } = members;
  const isWrapped = !isBare && inner !== undefined;
  const source = isWrapped ? inner : given;
  const receipt = readField("receipt", () => {
    if (inner === null && isWrapped)
      throw new InputError("this action has no receipt yet; it gets one when it has run");
    return Receipt(source);
  });
  refuseHybrid("verify-receipt", { signature: receipt.signature });
  const report = await verifyReceipt(source as object, keys);
  return receiptView(receipt, report, isWrapped ? around : undefined);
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
  TRUST.signers.lend([publicKey], publicKey);
  byId("receipt").value = pretty(receipt);
  await verify();
}

import * as capgate from "../../../host/public.ts";
import { defineCommand, EXIT, JSON_FLAG, required } from "../command.ts";
import { about, readKeysFlag, readText } from "../input.ts";
import { jsonLine, table } from "../output.ts";

export const verifyReceipt = defineCommand({
  name: "verify-receipt",
  summary: "Check that a receipt is genuine and from a trusted key",
  operand: "receipt file",
  flags: {
    trust: {
      takes: "<key|file>",
      repeats: true,
      help: "The public key of a kernel that you trust",
    },
    ...JSON_FLAG,
  },
  notes: "Exits with 0 for a genuine receipt, which may record a deny, and 1 for any other.",
  example: "capgate verify-receipt receipt.json --trust kernel.pub",
  async run({ trust, json }, file) {
    const keys = await readKeysFlag(required(trust, "trust"), "trust");
    const report = await about(file, async () => capgate.verifyReceipt(await readText(file), keys));
    const validity = (isValid: boolean): string => (isValid ? "valid" : "INVALID");
    const details = table([
      ["id", `${validity(report.receipt_id_valid)}: ${report.receipt_id}`],
      ["signature", validity(report.signature_valid)],
      ["parameter hash", validity(report.parameter_hash_valid)],
      ["signer", `${report.signer_trusted ? "trusted" : "NOT TRUSTED"}: ${report.signer_key_hex}`],
      ["kind", `${report.receipt_kind} (${report.boundary_class})`],
      ...report.unsigned_members.map((pointer) => ["NOT SIGNED", pointer] as const),
    ]);
    console.log(
      json
        ? jsonLine(report)
        : `${report.ok ? `verified: ${report.result}` : "NOT VERIFIED"}\n\n${details}`,
    );
    return report.ok ? EXIT.ok : EXIT.no;
  },
});

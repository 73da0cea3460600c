import { visible } from "../../../host/kernel/index.ts";
import * as shell from "../../../host/shell-client/public.ts";
import { defineCommand, EXIT, JSON_FLAG, required } from "../command.ts";
import { about, readKeysFlag, readText } from "../input.ts";
import { jsonLine } from "../output.ts";

export const verifyAudit = defineCommand({
  name: "verify-audit",
  summary: "Check an action's audit export, offline",
  operand: "export file",
  flags: {
    trust: { takes: "<key|file>", repeats: true, help: "The shell's public key" },
    ...JSON_FLAG,
  },
  notes: "Exits with 0 if the events are exactly those that the shell signed, and 1 if not.",
  example: "capgate verify-audit audit.json --trust shell.pub",
  async run({ trust, json }, file) {
    const keys = await readKeysFlag(required(trust, "trust"), "trust");
    const report = await about(file, async () => shell.verifyAudit(await readText(file), keys));
    const line = report.verified
      ? `verified: ${report.events} events of ${report.action_id}`
      : `NOT VERIFIED: ${report.fault}`;
    console.log(json ? jsonLine(report) : visible(line));
    return report.verified ? EXIT.ok : EXIT.no;
  },
});

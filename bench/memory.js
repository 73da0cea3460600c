// The heap while a million distinct tokens pass through one kernel. Signing and verifying that many
// would take minutes and allocate nothing that stays, so here every signature counts as good.

import { canonical, issuer, mint, sha256 } from "../e2e/support/tokens.ts";
import { nodeBackend } from "../host/crypto/node.ts";
import { createKernelOn } from "../host/kernel/kernel.ts";
import { callNumber, SCOPE } from "./job.js";
import { printTable, round3 } from "./measure.js";

function heapInMebibytes() {
  globalThis.gc();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

export default async function benchMemory() {
  const kernel = createKernelOn(
    { ...nodeBackend, verify: () => true },
    { trustedIssuers: [issuer.hex] },
  );
  const token = mint({ id: "ID", scope: SCOPE });
  const text = canonical(token);
  const before = heapInMebibytes();
  const rows = [];
  for (let serial = 1; serial <= 1_000_000; serial++) {
    const distinct = text
      .replace('"ID"', `"${serial}"`)
      .replace(token.signature.slice(0, 62), sha256(`${serial}`).slice(2));
    const { code } = await kernel.check(distinct, callNumber(serial));
    if (code !== "capability_only") throw new Error("a run did not pass");
    if (/^10{4,}$/.test(serial))
      rows.push([serial.toLocaleString("en"), round3(heapInMebibytes() - before)]);
  }
  printTable("Heap growth under the default 32 MiB cache.", ["Distinct tokens", "MiB"], rows);
}

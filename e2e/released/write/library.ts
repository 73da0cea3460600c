// What the library and the command line wrote: diagnostics that can be replayed, and a receipt.

import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { RECEIPT_TERMS } from "../../support/receipts.ts";
import * as tokens from "../../support/tokens.ts";

const { agent, call, constraint, delegable, grant, issuer, NOW, sha256, stranger } = tokens;
const seedOf = (name) => `seed:${sha256(name)}`;

export const importFrom = (checkout, entry) =>
  import(createRequire(join(checkout, "package.json")).resolve(entry));

export async function libraryFiles(checkout) {
  const { createKernel, delegate, issue, signReceipt } = await importFrom(checkout, "capgate");
  const { stringifyJson } = await importFrom(checkout, "capgate/core");
  const workspace = [constraint("path_prefix", "/workspace")];
  const token = await issue({
    key: seedOf("issuer"),
    subject: agent.hex,
    scope: { grants: [delegable(workspace, { max_invocations: 9 })] },
  });
  const child = await delegate({
    parent: token,
    key: seedOf("agent"),
    issuerKey: seedOf("issuer"),
    subject: tokens.delegate.hex,
    scope: { grants: [grant(workspace, { max_invocations: 3 })] },
    share: 2500,
  });
  const inside = call({ path: "/workspace/a" }, { request_id: "1", agent_id: agent.hex });
  const cases = {
    covered: [token, inside],
    delegated: [child, call({ path: "/workspace/a" }, { parent: token })],
    "exact-numbers": [token, call({ path: "/workspace/a", id: 2n ** 63n })],
    opaque: [
      token,
      call({ path: "/workspace/a", text: "/etc" }),
      { opaqueArguments: { "s/t": ["text"] } },
    ],
    "out-of-scope": [Buffer.from(token).toString("base64url"), call({ path: "/etc/passwd" })],
    expired: [token, inside, { clock: () => NOW + 86_400 }],
    untrusted: [token, inside, { trustedIssuers: [stranger.hex] }],
    forged: [token.replace("/workspace", "/"), inside],
    "other-subject": [token, { ...inside, agent_id: stranger.hex }],
    "malformed-token": ["{", inside],
    "malformed-call": [token, { server_id: "s" }],
  };

  const files = {};
  for (const [name, [given, asked, options]] of Object.entries(cases)) {
    const kernel = createKernel({ trustedIssuers: [issuer.hex], ...options });
    files[`diagnostics/${name}.json`] = await kernel.explain(given, asked, { includeInputs: true });
  }
  const check = `check - --trust ${issuer.hex} --server s --tool u --include-inputs --json`;
  const command = [join(checkout, "dist/cli.js"), ...check.split(" ")];
  const receipt = await signReceipt(RECEIPT_TERMS, { key: seedOf("issuer") });
  return {
    ...files,
    "diagnostics/command-line.json": spawnSync(process.execPath, command, { input: token }).stdout,
    "receipt.json": `${stringifyJson(receipt)}\n`,
  };
}

// Every other feature of the library and the command line, on a small and a large input.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as chio from "../dist/chio-node.js";
import {
  createKernel,
  createSigner,
  delegate,
  issue,
  merkleTree,
  signReceipt,
  verifyReceipt,
} from "../dist/node.js";
import { parsePolicy } from "../dist/policy.js";
import { RECEIPT_TERMS } from "../e2e/support/receipts.ts";
import {
  agent,
  canonical,
  constraint,
  delegable,
  issuer,
  mint,
  sha256,
} from "../e2e/support/tokens.ts";
import { callNumber, fresh, times } from "./job.js";
import { contestant, printTable, race, round3 } from "./measure.js";

const [issuerKey, agentKey] = await Promise.all(
  ["issuer", "agent"].map((name) => createSigner(`seed:${sha256(name)}`)),
);
const kernel = createKernel({ trustedIssuers: [issuer.hex] });

const isText = (result) => typeof result === "string";

function scopeOf(size) {
  const grantNumber = (index) =>
    delegable([constraint("path_prefix", "/workspace")], {
      server_id: "fs",
      tool_name: index ? `tool_${index}` : "read_file",
    });
  return { grants: times(size, grantNumber) };
}

/** `size` is the number of grants, of arguments or of leaves. */
async function featuresAt(size) {
  const scope = scopeOf(size);
  const token = canonical(mint({ scope }));
  const parameters = { paths: times(size, (index) => `/workspace/${index}`) };
  const terms = { ...RECEIPT_TERMS, action: { parameters } };
  const receipt = canonical(await signReceipt(terms, { key: issuerKey }));
  const request = { ...callNumber(0), request_id: "r", agent_id: agent.hex };
  const envelope = `{"capability":${token},${JSON.stringify({ request, trusted_issuers_hex: [issuer.hex] }).slice(1)}`;
  const explaining = (fields) =>
    contestant(
      () => fresh(token),
      (text) => kernel.explain(text, { ...request, ...fields }),
      ({ hint }) => hint !== null,
    );
  const leaves = times(size, (index) => `leaf ${index}`);
  const entry = (index) =>
    `    - tools: tool_${index}\n      arguments: { path: { under: /w/${index}, except: .env } }\n`;
  const yaml = `delegable: true\nservers:\n  fs:\n${times(size, entry).join("")}`;
  const policy = parsePolicy(yaml);
  const root = await issue({ key: issuerKey, subject: agent.hex, policy });
  return {
    "`parsePolicy`": contestant(
      () => fresh(yaml),
      parsePolicy,
      ({ servers }) => servers.fs.length === size,
    ),
    "`issue` from a policy": contestant(
      () => structuredClone(policy),
      (each) => issue({ key: issuerKey, subject: agent.hex, policy: each }),
      isText,
    ),
    "`delegate` by the holder": contestant(
      () => [fresh(root), structuredClone(policy)],
      ([parent, each]) => delegate({ parent, key: agentKey, subject: agent.hex, policy: each }),
      isText,
    ),
    "`explain`, a path outside": explaining({ arguments: { ...parameters, path: "/etc" } }),
    "`explain`, a near-miss tool": explaining({ tool_name: "read_fil" }),
    "`issue`": contestant(
      () => scope,
      () => issue({ key: issuerKey, subject: agent.hex, scope }),
      isText,
    ),
    "`issue` with an unread key and a new subject": contestant(
      (serial) => `seed:${sha256(`${serial}`)}`,
      async (seed) => issue({ key: seed, subject: (await createSigner(seed)).publicKey, scope }),
      isText,
    ),
    "`delegate`": contestant(
      () => fresh(token),
      (parent) => delegate({ parent, key: agentKey, issuerKey, subject: agent.hex, scope }),
      isText,
    ),
    "`signReceipt`": contestant(
      () => terms,
      () => signReceipt(terms, { key: issuerKey }),
      ({ id }) => isText(id),
    ),
    "`verifyReceipt`": contestant(
      () => fresh(receipt),
      (text) => verifyReceipt(text, issuer.hex),
      ({ ok }) => ok,
    ),
    "`merkleTree`": contestant(
      () => leaves,
      merkleTree,
      ({ root }) => isText(root),
    ),
    "`capgate/chio` `evaluate`, seen token": contestant(
      () => fresh(envelope),
      chio.evaluate,
      ({ code }) => code === "capability_only",
    ),
  };
}

function commandLine(folder, count) {
  const [token, calls] = [join(folder, "token.json"), join(folder, `${count}.jsonl`)];
  writeFileSync(token, canonical(mint({ scope: scopeOf(3) })));
  writeFileSync(
    calls,
    times(count, (serial) => `${JSON.stringify(callNumber(serial))}\n`).join(""),
  );
  const args = [
    "dist/cli.js",
    "check",
    token,
    "--trust",
    issuer.hex,
    "--calls",
    calls,
    "--expect",
    "pending_approval",
  ];
  return contestant(
    () => args,
    () => execFileSync(process.execPath, args, { encoding: "utf8" }),
    (printed) => printed.endsWith(` ${count}\n`),
  );
}

export default async function benchFeatures() {
  const [small, large] = [await race(await featuresAt(3), 9), await race(await featuresAt(300), 9)];
  const rows = Object.keys(small).map((name) => [
    name,
    round3(small[name].median),
    round3(large[name].median),
  ]);
  printTable(
    "Other features in Node, in µs, with that many grants, arguments or leaves.",
    ["Feature", "3", "300"],
    rows,
  );

  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  const runs = await race(
    { 1: commandLine(folder, 1), "100,000": commandLine(folder, 100_000) },
    3,
  );
  rmSync(folder, { recursive: true });
  printTable(
    "`capgate check --calls`, the whole process.",
    ["Calls", "ms"],
    Object.entries(runs).map(([count, { median }]) => [count, round3(median / 1000)]),
  );
}

import { spawnSync } from "node:child_process";
import { signReceipt, verifyReceipt } from "capgate";
import { verify_receipt } from "capgate/chio";
import { verifyAudit } from "capgate/shell/client";
import { expect, test } from "vitest";
import { approvedAction } from "../released/fixtures.ts";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import { canonical, issuer, sha256 } from "../support/tokens.ts";

const key = `seed:${sha256("issuer")}`;
const terms = {
  ...RECEIPT_TERMS,
  actor_chain: [{ actor_id: "a" }, { actor_id: "b" }],
  evidence: [{ guard_name: "g", verdict: true }],
  metadata: { nested: { list: [{}] } },
};
const receipt = await signReceipt(terms, { key });

/** A copy with one more member, in the object at `parent`. */
function adding(document, parent, name = "approved_by", value = "finance") {
  const copy = structuredClone(document);
  const object = parent.split("/").reduce((each, step) => (step ? each[step] : each), copy);
  Object.defineProperty(object, name, { value, enumerable: true });
  return copy;
}

function objectsIn(value, pointer = "") {
  if (typeof value !== "object" || value === null) return [];
  const inner = Object.entries(value).flatMap(([name, each]) =>
    objectsIn(each, `${pointer}/${name}`),
  );
  return Array.isArray(value) ? inner : [pointer, ...inner];
}

const capgate = (command, document, trusted, ...flags) =>
  spawnSync(process.execPath, ["dist/cli.js", command, "-", "--trust", trusted, ...flags], {
    input: canonical(document),
    encoding: "utf8",
  });

test.each([
  ["", "approved_by", "finance"],
  ["", "approved_by", null],
  ["", "__proto__", {}],
  ["", "toString", []],
  ["", "algorithm", "p384"],
  ["/action", "approved_by", "finance"],
  ["/action", "tenant_id", null],
  ["/decision", "reason", "approved by finance"],
  ["/actor_chain/1", "role", "admin"],
  ["/evidence/0", "score", 1],
])(
  "a member added to '%s' as %s: %j is named, and Chio's answer stays",
  async (at, name, value) => {
    const added = adding(receipt, at, name, value);
    for (const given of [added, canonical(added)]) {
      expect(await verifyReceipt(given, issuer.hex)).toMatchObject({
        ok: false,
        authorized: false,
        result: "Unverified",
        signature_valid: true,
        unsigned_members: [`${at}/${name}`],
      });
    }
    const asChio = (given) => verify_receipt(Buffer.from(canonical(given)), issuer.hex);
    expect(asChio(added)).toEqual(asChio(receipt));
    expect(asChio(added).ok).toBe(true);
  },
);

test("no object in a receipt or an export takes another member unnoticed", async () => {
  for (const at of objectsIn(receipt))
    expect((await verifyReceipt(adding(receipt, at), issuer.hex)).ok, at).toBe(false);
  const { audit: genuine, shellKey } = approvedAction();
  const isVerified = (audit) => {
    try {
      return verifyAudit(audit, shellKey).verified;
    } catch (error) {
      expect(error.message).toMatch(/unknown field "approved_by"|expected boolean at \/verified/);
      return false;
    }
  };
  for (const at of objectsIn(genuine)) expect(isVerified(adding(genuine, at)), at).toBe(false);
  expect(isVerified({ ...genuine, verified: { approved_by: "finance" } })).toBe(false);
});

test("an optional member that is written out as unset adds nothing", async () => {
  const plain = await signReceipt(RECEIPT_TERMS, { key });
  const unset = {
    tenant_id: null,
    observation_outcome: null,
    bbs_signature: null,
    gone: undefined,
  };
  for (const given of [
    { ...plain, ...unset, actor_chain: [], evidence: [], algorithm: "ed25519" },
    { ...plain, bbs_projection_version: null, algorithm: null },
    adding(adding(receipt, "/evidence/0", "details", null), "/actor_chain/0", "actor_kind", null),
  ]) {
    expect(await verifyReceipt(given, issuer.hex)).toMatchObject({
      ok: true,
      unsigned_members: [],
    });
  }
});

test("verify-receipt names each unsigned member, and exits with 1", () => {
  const added = adding(adding(receipt, ""), "/action", "a/\u001b[2J");
  const { status, stdout } = capgate("verify-receipt", added, issuer.hex);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^NOT VERIFIED\n/);
  expect(stdout.match(/(?<=NOT SIGNED +)\/.*/g)).toEqual(["/action/a~1\\u001b[2J", "/approved_by"]);
  const report = JSON.parse(capgate("verify-receipt", added, issuer.hex, "--json").stdout);
  expect(report.unsigned_members).toHaveLength(2);
});

test.each([
  ["/action", "approved_by"],
  ["/decision", "reason"],
  ["/evidence/0", "detail"],
  ["", "bbs_signature"],
])("the signer refuses to drop a member of '%s' named %s", (at, name) =>
  expect(signReceipt(adding(terms, at, name), { key })).rejects.toThrow(
    `unknown field "${name}"${at && ` at ${at}`}`,
  ),
);

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { createKernel } from "capgate";
import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import {
  agent,
  call,
  constraint,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  NOW,
} from "../support/tokens.ts";

const open = useInspector();
const COVERED = "Covered by the token, not authorized";
const underWorkspace = mintGrants(grant([constraint("path_prefix", "/workspace")]));
const encoded = Buffer.from(JSON.stringify(underWorkspace)).toString("base64url");
const privatePem = issuer.privateKey.export({ format: "pem", type: "pkcs8" });

test.for([
  ["a static host", undefined],
  ["plain HTTP", (site) => `${site.insecureOrigin}/inspector/`],
  ["a file", () => pathToFileURL("dist/inspector/index.html").href],
])("from %s, each example shows its verdict", async ([, address]) => {
  const { page, press, sees } = await open({ address });
  expect(await page.locator(".steps strong").allInnerTexts()).toEqual([
    "Verify",
    "Subject",
    "Scope",
    "Guards",
    "Admission",
  ]);
  await sees("revocation", ".unenforced");
  expect(await page.locator(".grants tbody tr").count()).toBe(4);

  await press("Expired");
  await sees("Get a new token", ".failed");
  const [bar, now] = await Promise.all(
    [".window", ".now"].map((each) => page.locator(each).boundingBox()),
  );
  expect(now.x).toBeGreaterThan(bar.x + bar.width);
  await press("Wrong path");
  await sees("out_of_scope");
  expect(await page.locator(".failed mark").allInnerTexts()).toEqual(["/path"]);
  await press("Asks first");
  await sees("whether a person approves", ".unenforced");
  await press("Chio's child");
  await sees("sibling_shares");
  await press("Delegated");
  await sees("Every token covers");
  expect(await page.locator(".node strong").allInnerTexts()).toEqual([
    "Issuer",
    "Holder",
    "Subject",
  ]);
  await press("Needs the shell");
  await sees("only an authority can decide", ".failed");
});

test("each field changes the verdict", async () => {
  const { check, fill, press, sees } = await open();
  await fill({ Token: `Authorization: Bearer ${encoded}`, Server: "s", Tool: "t" });
  await sees("untrusted_issuer");
  await press("Trust this issuer here");
  await sees(COVERED);

  const parent = mintParent();
  for (const [fields, words] of [
    [{ Arguments: { path: "/workspace/a", content: "a/b" } }, "set opaqueArguments"],
    [{ "Opaque names": { "s/t": ["content"] } }, COVERED],
    [{ Agent: issuer.hex }, "subject_mismatch"],
    [{ Agent: agent.hex }, COVERED],
    [{ Time: `${NOW + 90_000}` }, "has expired"],
    [{ Time: "2001-02-03 04:05" }, "not_yet_valid"],
    [{ Time: "", Agent: "", Token: mintChild(parent) }, "as this one's parent"],
    [{ Parent: parent }, "sibling_shares"],
    [{ "Other options": { cryptoFloor: "pq_required" } }, "crypto_floor_rejected"],
  ]) {
    await check(fields);
    await sees(words, "#verdict");
  }
});

test("a field that cannot be read is named, and leaves no verdict on the page or in the history", async () => {
  const { check, field, page, sees, tab } = await open();
  for (const [label, value, words] of [
    ["Arguments", '{"path":"/etc","path":"/workspace"}', "duplicate"],
    ["Trusted issuers", "-----BEGIN PRIVATE KEY-----", "this is a private key"],
    ["Agent", underWorkspace, "this looks like a token"],
    ["Agent", issuer.privateKey.export({ format: "jwk" }), "this looks like a token"],
    ["Server", privatePem, "this looks like a token"],
    ["Tool", `Bearer ${encoded}`, "this looks like a token"],
    ["Time", "2027-02-30", "expected Unix seconds"],
    ["Opaque names", '{"t":[]}', "expected keys of the form"],
    ["Other options", '{"flor":1}', "unknown"],
  ]) {
    await check({ [label]: value });
    await sees(`${label}: ${words}`, "#notice");
    expect(await field(label).getAttribute("aria-invalid")).toBe("true");
    expect(await page.locator("#verdict-card").isVisible()).toBe(false);
    await field(label).fill("");
  }
  await tab("History");
  await sees("0 kept");
});

test("the verdict follows the fields with no pause, and the clock unless a time is given", async () => {
  const { fill, page, sees, text } = await open({ before: (page) => page.clock.install() });
  await page.clock.pauseAt((NOW + 600) * 1000);
  const token = mint({ issued_at: NOW + 1000, expires_at: NOW + 2000 });
  await fill(fieldsFor(token));
  await sees("not_yet_valid");
  await page.clock.fastForward(1_000_000);
  await sees(COVERED, "#verdict");
  await page.clock.fastForward(1_000_000);
  await sees("has expired", "#verdict");

  await fill({ Time: `${NOW + 1500}` });
  await sees(COVERED, "#verdict");
  await page.getByText("The verdict as JSON").click();
  await page.clock.runFor(3000);
  await sees('"evaluated_at"', "#wire");
  expect(await text("#verdict")).toContain(COVERED);
});

test("a download is redacted; with inputs, the command line and the page replay it", async () => {
  const { check, download, drop, field, page, press, sees } = await open();
  const Arguments = '{"path":"/etc/passwd","pin":18446744073709551615,"ratio":1.0}';
  await check(fieldsFor(underWorkspace, { Arguments, "Opaque names": { "s/t": ["note"] } }));
  const redacted = await download("Download verdict");
  expect(redacted.name).toMatch(/^capgate-s-t-out_of_scope-\d{8}T\d{6}Z\.json$/);
  for (const secret of [underWorkspace.signature, "18446744073709551615", "inputs"])
    expect(redacted.text).not.toContain(secret);

  await page.getByLabel("The file is then a credential").check();
  const full = await download("Download verdict");
  expect(full.name).toMatch(/-credential\.json$/);
  const replayed = JSON.parse(
    execFileSync(process.execPath, ["dist/cli.js", "replay", "--json", full.path]),
  );
  expect(replayed.identical).toBe(true);
  expect(`${JSON.stringify(replayed.diagnostic, null, 2)}\n`).toBe(redacted.text);

  await press("Expired");
  await sees("has expired");
  await drop(`\ufeff${full.text.replaceAll("\n", "\r\n")}`);
  await sees("Replayed: the same verdict");
  expect((await field("Arguments").inputValue()).replace(/\s/g, "")).toBe(Arguments);
  await press("Check");
  expect((await download("Download verdict")).text).toBe(full.text);

  await drop(full.text.replace('"code": "out_of_scope"', '"code": "expired"'));
  await sees('code was "expired", and is now "out_of_scope"');
  await drop(redacted.text);
  await sees("Not replayed");
  await sees("/etc/passwd", ".failed");
  await drop(redacted.text.replace('"verdict": "deny"', '"verdict": "allow"'));
  await sees("dropped.json was not opened");
});

test("a dropped or chosen file goes where it belongs, and a private key nowhere", async () => {
  const { drop, field, fill, page, sees } = await open();
  await fill({ Server: "s", Tool: "t" });
  const parent = mintParent();
  await drop(JSON.stringify(mintChild(parent), null, 2));
  await sees("untrusted_issuer");
  await drop(`${issuer.hex}\n`);
  await sees("as this one's parent");
  await drop(JSON.stringify(parent), "#parent");
  await sees(COVERED);

  await drop(privatePem);
  await sees("this is a private key");
  await drop("\n");
  await sees("it is empty");
  await drop(`Bag Attributes\r\n    friendlyName: issuer\r\n${privatePem}`);
  await sees("this is a private key");
  await drop("x".repeat(600_000));
  await sees("larger than 262144 bytes");
  expect(await field("Trusted issuers").inputValue()).toBe(issuer.hex);

  const buffer = Buffer.from(JSON.stringify(mint({ id: "chosen" })));
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByText("Open a file").click(),
  ]);
  await chooser.setFiles({ name: "token.json", mimeType: "application/json", buffer });
  await sees("chosen", ".token");
});

test("the playground issues and delegates tokens that the inspector accepts", async () => {
  const { download, field, press, sees, tab } = await open();
  await tab("Playground");
  await press("Issue");
  const { issuer: key } = JSON.parse((await download("Save as a file")).text);
  expect(await field("Issuer key").inputValue()).toBe(key);
  await press("Delegate");
  await sees("delegates", "#issued");
  await press("Try a call with it");
  await sees("Every token covers");
  await tab("Playground");
  await field("Scope").fill('{"grant":[]}');
  await press("Issue");
  await sees("Not issued. policy: unknown");
});

test("a receipt is genuine only when it is unchanged and its signer is trusted", async () => {
  const { drop, field, press, sees, tab } = await open();
  await tab("Receipts");
  await press("Use an example");
  await sees("Genuine receipt");
  const receipt = await field("Receipt").inputValue();
  await field("Receipt").fill(receipt.replace("notes.txt", "other.txt"));
  await press("Verify");
  await sees("They were changed");
  await field("Trusted signers").fill(issuer.hex);
  await tab("Inspect");
  await drop(receipt);
  await sees("Not among the trusted signers", ".failed >> visible=true");
  await sees("Not verified", "#receipt-result");
  await field("Receipt").fill("{}");
  await sees("Nothing was verified");
});

test("megabytes of arguments are replayed and checked without being laid out", async () => {
  const { drop, field, press, sees } = await open();
  const args = { path: "/workspace/a", content: "word ".repeat(200_000) };
  const kernel = createKernel({ trustedIssuers: [issuer.hex] });
  await drop(
    JSON.stringify(await kernel.explain(underWorkspace, call(args), { includeInputs: true })),
  );
  await sees("Replayed: the same verdict");
  expect(await field("Arguments").isVisible()).toBe(false);
  await press("Check");
  await expect
    .poll(() => field("Arguments").inputValue())
    .toHaveLength(JSON.stringify(args).length);
  await sees(COVERED);
  await press("Very large: show them, slowly");
  expect(await field("Arguments").isVisible()).toBe(true);
});

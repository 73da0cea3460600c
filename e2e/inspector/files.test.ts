import { createPublicKey } from "node:crypto";
import { expect, test } from "vitest";
import { useInspector } from "../support/inspector.ts";
import {
  agent,
  constraint,
  delegable,
  delegate,
  grant,
  issuer,
  link,
  mint,
  mintChild,
  mintParent,
  sha256,
  stranger,
} from "../support/tokens.ts";

const open = useInspector();
const under = (...prefixes) => prefixes.map((each) => constraint("path_prefix", each));
const parent = mintParent({ scope: { grants: [delegable(under("/workspace"))] } });
const child = mintChild(parent, {
  scope: { grants: [grant(under("/workspace", "/workspace/docs"))] },
});
const pemOf = ({ privateKey }) =>
  createPublicKey(privateKey).export({ format: "pem", type: "spki" });

test.for([
  ["together, child first", [[child, parent, issuer.hex]]],
  ["together, parent first", [[issuer.hex, parent, child]]],
  ["together, on Token", [[parent, child, issuer.hex]], "#token"],
  ["in turn, child first", [child, parent, issuer.hex]],
  ["in turn, parent first", [issuer.hex, parent, child]],
])("a child and its parent, opened %s, each fill their field", async ([, drops, selector]) => {
  const { drop, fill, sees, value } = await open();
  await fill({ Server: "s", Tool: "t" });
  for (const files of drops) await drop(files, selector);
  await sees("out_of_scope");
  await expect.poll(() => value("Parent")).toBe(JSON.stringify(parent));
  expect(await value("Token")).toBe(JSON.stringify(child));
  await fill({ Arguments: { path: "/workspace/docs/a" } });
  await sees("sibling_shares");
});

test("the three tokens of a longer chain find their fields in any order", async () => {
  const { drop, press, sees, value } = await open();
  const last = link(delegate, stranger, { capability_id: "child" });
  const delegation_chain = [...child.delegation_chain, last];
  const grandchild = mint({ id: "grandchild", subject: stranger.hex, delegation_chain });
  const expected = [grandchild, child, parent];
  for (const drops of [[parent, child, grandchild], expected, [[child, parent, grandchild]]]) {
    await press("Expired");
    await sees("has expired");
    for (const files of drops) await drop(files);
    await expect
      .poll(() => Promise.all(["Token", "Parent", "Root"].map(value)))
      .toEqual(expected.map((token) => JSON.stringify(token)));
  }
});

test("key files add to what was typed, in any mix of forms", async () => {
  const { drop, fill, sees, value } = await open();
  await fill({ "Trusted issuers": pemOf(stranger), Server: "s", Tool: "t" });
  await drop([pemOf(issuer), mint(), agent.hex]);
  await expect
    .poll(() => value("Trusted issuers"))
    .toBe(`${pemOf(stranger)}${issuer.hex}\n${agent.hex}`);
  for (const signer of [stranger, issuer, agent]) {
    await fill({ Token: mint({ id: signer.hex }, signer) });
    await sees(`holds ${signer.hex}`);
    await sees("capability_only", "#verdict");
  }
});

test("each file that finds no field is named, and replaces nothing", async () => {
  const { drop, sees, value } = await open();
  await drop([mint({ id: "first" }), mint({ id: "second" }), " "]);
  await sees("dropped1.json was not opened. dropped.json has filled Token");
  await sees("dropped2.json was not opened. it is empty");
  expect(JSON.parse(await value("Token")).id).toBe("first");
});

test("a drop fills the field under it, or else one on the open tab", async () => {
  const { drop, page, tab, value } = await open();
  const untouched = () => Promise.all(["Token", "Trusted issuers"].map(value));
  const before = await untouched();
  for (const [name, selector, text, label, filled = text] of [
    ["Inspect", "#arguments", '{"keys":["a"],"signature":1}', "Arguments"],
    ["Inspect", "#arguments", "[1]", "Arguments"],
    ["Inspect", "h1", '{"path":"/etc/passwd"}', "Arguments"],
    ["Inspect", "#agent", pemOf(agent), "Agent", agent.hex],
    ["Inspect", "#opaque", '{"s/t":["note"]}', "Opaque names"],
    ["Playground", "#scope", '{"grants":[]}', "Scope"],
    ["Playground", "h1", pemOf(stranger), "Subject key", stranger.hex],
    ["Receipts", "#receipt-result", issuer.hex, "Trusted signers"],
    ["Receipts", "#receipt", agent.hex, "Trusted signers", `${issuer.hex}\n${agent.hex}`],
    ["Receipts", "h1", '{"broken', "Receipt"],
  ]) {
    await tab(name);
    if (name === "Playground") await expect.poll(() => value("Issuer key")).not.toBe("");
    await drop(text, selector);
    await expect.poll(() => value(label)).toBe(filled);
    expect(await page.getByRole("tab", { selected: true }).innerText()).toBe(name);
    expect(await untouched()).toEqual(before);
  }
});

test("no field takes a private key, in any form", async () => {
  const { drop, page, press, sees } = await open();
  const fields = () => page.$$eval("input, textarea", (all) => all.map(({ value }) => value));
  const before = await fields();
  for (const key of [
    issuer.privateKey.export({ format: "pem", type: "pkcs8" }),
    { keys: [issuer.privateKey.export({ format: "jwk" })] },
    `seed:${sha256("issuer")}`,
  ]) {
    for (const selector of ["h1", "#arguments", "#agent"]) {
      await drop(key, selector);
      await sees("this is a private key");
      await press("Dismiss");
    }
  }
  expect(await fields()).toEqual(before);
});

test("files in UTF-16, as PowerShell saves them, are read", async () => {
  const { drop, fill, sees } = await open();
  await fill({ Server: "s", Tool: "t" });
  const texts = [JSON.stringify(mint({ id: "wide" })), issuer.hex];
  await drop(texts.map((text) => Buffer.from(`\ufeff${text}\r\n`, "utf16le")));
  await sees("holds wide");
  await sees("capability_only", "#verdict");
});

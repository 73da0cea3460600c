import * as pq from "capgate/pq";
import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import {
  agent,
  call,
  constraint,
  delegable,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  sha256,
  stranger,
} from "../support/tokens.ts";

const open = useInspector();
const wrongPath = fieldsFor(mintGrants(grant([constraint("path_prefix", "/workspace")])), {
  Arguments: { path: "/workspace/../etc/passwd" },
});

test("the headline names the argument at fault, and the JSON keeps the wire reason", async () => {
  const { fill, page, sees, text } = await open();
  await fill(wrongPath);
  await sees("the argument /path", ".banner");
  expect(await text(".banner")).not.toContain("not in capability scope");
  await page.getByText("The verdict as JSON").click();
  await sees("not in capability scope", "#wire");
  await fill({ Arguments: {} });
  await sees("the call has no path", ".banner");
  await fill({ Tool: "other" });
  await sees("not in capability scope", ".banner");
});

test("a row of the history shows the refused path or host, and the filter finds it", async () => {
  const { check, field, page, press, sees, tab } = await open();
  await press("Check");
  await check(wrongPath);
  const token = mintGrants(grant([constraint("domain_exact", "example.com")]));
  await check(fieldsFor(token, { Arguments: { url: "https://evil.test/a" } }));
  await tab("History");
  await sees("3 kept");
  for (const [filter, shown] of [
    ["PASSWD", "/workspace/../etc/passwd"],
    ["evil", "evil.test"],
  ]) {
    await field("Filter").fill(filter);
    await expect
      .poll(() => page.locator(".entry summary").allInnerTexts())
      .toEqual([expect.stringContaining(shown)]);
  }
});

test("each token in a chain has its own issuer, which is unknown until it is given", async () => {
  const { fill, page, sees } = await open();
  const parent = mint({ id: "parent", scope: { grants: [delegable()] } }, stranger);
  const nodes = () => page.locator(".node").allInnerTexts();
  const naming = (words) => expect.stringContaining(words);
  const [ofParent, ofChild] = [stranger, issuer].map(({ hex }) => hex.slice(0, 8));
  const trusted = { "Trusted issuers": `${issuer.hex} ${stranger.hex}` };
  await fill(fieldsFor(mintChild(parent), { ...trusted, Parent: parent }));
  await sees("sibling_shares");
  expect(await nodes()).toEqual([ofParent, `by ${ofParent}`, `by ${ofChild}`].map(naming));
  for (const Parent of ["", mint({ id: "unrelated" })]) {
    await fill({ Parent });
    await expect.poll(nodes).toEqual(["unknown", "unknown", `by ${ofChild}`].map(naming));
  }
});

test("a pass says whose revocation counts, and when the token needs proof of possession", async () => {
  const { fill, sees } = await open();
  const parent = mint({ id: "parent", scope: { grants: [delegable()] } });
  await fill(fieldsFor(parent));
  await sees("possession_required", ".unenforced");
  await fill(fieldsFor(mintChild(parent), { Parent: parent }));
  await sees("has been revoked: parent, child", ".unenforced");
});

test("the subject's private key in hex is refused as Agent, and so is not kept", async () => {
  const { check, sees, tab } = await open();
  await check(fieldsFor(mint(), { Agent: sha256("agent") }));
  await sees("Agent: this looks like a token or a private key");
  await tab("History");
  await sees("0 kept");
});

test("whatever has a hybrid signature is sent to the command line, and not called invalid", async () => {
  const { check, drop, page, sees, tab, text } = await open();
  const key = await pq.generateKey();
  const scope = { grants: [delegable()] };
  const token = await pq.issue({ key, subject: agent.hex, scope });
  const parent = mint({ subject: key.publicKey, scope });
  const issuerKey = issuer.privateKey.export({ format: "jwk" });
  const withHybridLink = await pq.delegate({ parent, key, issuerKey, subject: agent.hex, scope });
  const options = { cryptoFloor: "allow_hybrid" };
  for (const fields of [
    { Token: token, Server: "s", Tool: "t" },
    { "Trusted issuers": `${key.publicKey} ${issuer.hex}`, "Other options": options },
    { Token: withHybridLink, Parent: parent },
    { Token: mintChild(JSON.parse(token)), Parent: token },
  ]) {
    await check(fields);
    await sees("only the command line can verify. Use capgate check", "#notice");
    expect(await page.locator("#verdict-card").isVisible()).toBe(false);
    expect(await text()).toContain("What the token says");
  }
  const kernel = pq.createKernel({ trustedIssuers: [key.publicKey], ...options });
  await drop(await kernel.explain(token, call(), { includeInputs: true }));
  await sees("Use capgate replay", "#notice");
  await drop([await pq.signReceipt({ ...RECEIPT_TERMS, action: { parameters: 1 } }, { key })]);
  await sees("Use capgate verify-receipt", "#receipt-result");
  await tab("History");
  await sees("0 kept");
});

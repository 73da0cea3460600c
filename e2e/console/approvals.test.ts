// The Approvals page in Chromium, against the shell in workerd.

import { signApproval } from "capgate/shell";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/browser.ts";
import { useShell } from "../support/shell.ts";
import {
  agent,
  canonical,
  delegable,
  delegate,
  issuer,
  keyNamed,
  mintHeld,
  mintOwn,
} from "../support/tokens.ts";

const shell = useShell();
let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Longer than a poll that fails, with its retries. */
const PATIENCE = { timeout: 12_000 };

async function open(approver, id = "") {
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE.timeout);
  onTestFinished(() => page.close());
  await page.goto(`${shell.url}/#${id}`);
  if (approver) {
    await page.getByLabel("Approver key").fill(approver.key);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.locator("#detail h2").waitFor();
  }
  return Object.assign(page, {
    button: (name) => page.getByRole("button", { name, exact: true }),
    detail: () => page.locator("#detail").innerText(),
    badge: () => page.locator("#detail .badges .badge").last().innerText(),
    alerts: () => page.getByRole("alert").allInnerTexts(),
  });
}

test("an amount is shown in its currency's own decimals", async () => {
  const amount = { field: "amount", currency_field: "currency" };
  const { submit, alice, admin, catalog } = await shell.tenant({
    actuator: { operations: { refund: { risk: "high", amount }, t: { risk: "high" } } },
  });
  const cases = [
    [500, "usd", "USD 5.00"],
    [500, "JPY", "JPY 500"],
    [500, "KWD", "KWD 0.500"],
    [500, "IQD", "IQD 0.500"],
    [500, "HUF", "HUF 5.00"],
    [2 ** 53 - 1, "EUR", "EUR 90,071,992,547,409.91"],
    [500, "BTC", "500 minor units of BTC"],
  ];
  for (const [amount, currency] of cases) await submit("refund", { amount, currency });
  await submit("t", { amount: 500, currency: "USD" });
  const page = await open(alice);
  expect(await page.locator("#list .amount").allInnerTexts()).toEqual(cases.map((each) => each[2]));
  expect(await page.detail()).toContain("USD 5.00");

  catalog.actuators.s.operations.refund.amount = { field: "amount", currency: "JPY" };
  await admin("PUT", "catalog", catalog);
  expect((await alice.list()).actions.filter((each) => each.amount)).toEqual([]);
});

test("a call that a token asks about shows why it is held, and who delegated it", async () => {
  const { addKey, alice } = await shell.tenant();
  const capability = mintHeld(mintOwn([delegable([], { ask: true })], { id: "<i>root" }));
  const helper = await addKey({ role: "agent", name: "helper", capability });
  await helper.submit({ actuator: "s", operation: "t", parameters: {} });
  const page = await open(alice);
  const detail = await page.detail();
  expect(detail).toContain('the token "<i>root" allows this call only if a person agrees');
  expect(detail).toContain(`<i>root the root, issued by ${issuer.hex} to ${agent.hex}`);
  expect(detail).toContain(`<i>root/child delegated to ${delegate.hex}`);
  await page.button("Approve").click();
  await expect.poll(page.badge, PATIENCE).toBe("Executed");
});

test("a stop is shown with its reason, and the action is approved after it", async () => {
  const { submit, alice, admin } = await shell.tenant();
  await submit("refund");
  const page = await open(alice);
  await page.getByLabel("Note").fill("checked");
  await admin("POST", "stop", { reason: "<b>drill</b>" });
  await page.getByText(/Emergency stop.*<b>drill<\/b>/).waitFor();
  expect(await page.button("Approve").isDisabled()).toBe(true);
  await admin("POST", "resume");
  await page.button("Approve").click();
  await page.getByText("approved by approver:alice “checked”").waitFor();
  expect([await page.badge(), await page.alerts()]).toEqual(["Executed", []]);
});

test("the refusal of an approval during a stop goes when the stop does", async () => {
  const { submit, alice, admin } = await shell.tenant();
  await submit("refund");
  const page = await open(alice);
  await page.route("**/approve", (route) => admin("POST", "stop").then(() => route.continue()));
  await page.button("Approve").click();
  await page.getByText("The action stays held").waitFor();
  await admin("POST", "resume");
  await expect.poll(page.alerts, PATIENCE).toEqual([]);
});

test("an action that can no longer run says why, and offers no Approve", async () => {
  const { submit, alice, admin } = await shell.tenant();
  const { id } = await submit("refund");
  await admin("PUT", "catalog", { actuators: {} });
  const page = await open(alice, id);
  expect([await page.badge(), await page.button("Approve").count()]).toEqual(["Denied", 0]);
  expect(await page.detail()).toContain("the catalog has changed");
  expect(await page.locator("#list").innerText()).toBe("Nothing is waiting.");
});

test("an unknown outcome is not called a failure, nor an expiry a rejection", async () => {
  const { submit, alice, bot } = await shell.tenant({ route: { timeout_seconds: 2 } });
  await alice.reject((await submit("refund")).id);
  await bot.wait((await submit("refund")).id, { intervalMs: 100 });
  shell.tool.answer = () => ({ status: 400 });
  await submit("t");
  shell.tool.answer = () => ({ hangUp: true });
  const { id } = await submit("t");
  const page = await open(alice, id);
  expect(await page.badge()).toBe("Outcome unknown");
  expect(await page.detail()).toContain(`Ask the provider about ${id}`);
  await page.button("All actions").click();
  await expect
    .poll(() => page.locator("#list .badge:last-child").allInnerTexts(), PATIENCE)
    .toEqual(["Outcome unknown", "Failed", "Expired", "Rejected"]);
});

test("a denied call that was cut says so, and one that is whole does not", async () => {
  const { submit, alice } = await shell.tenant();
  const shown = async (text) => {
    const { id } = await submit("t", { text }, { capability: "junk" });
    return (await open(alice, id)).detail();
  };
  expect(await shown("x ".repeat(10_000))).toContain("cut its parameters (20011 bytes)");
  expect(await shown("x")).not.toContain("too large");
});

test("an action past its deadline is Expired", async () => {
  const { submit, alice, bot } = await shell.tenant({ route: { timeout_seconds: 1 } });
  const { id } = await bot.wait((await submit("refund")).id, { intervalMs: 100 });
  expect(await (await open(alice, id)).badge()).toBe("Expired");
});

test("the next good poll clears a failed one, but not a decision that was lost", async () => {
  const { submit, alice } = await shell.tenant();
  await submit("refund");
  const page = await open(alice);
  const unreachable = expect.stringContaining("could not be reached");
  await page.context().setOffline(true);
  await expect.poll(page.alerts, PATIENCE).toEqual([unreachable]);
  await page.context().setOffline(false);
  await expect.poll(page.alerts, PATIENCE).toEqual([]);

  const lost = expect.stringContaining("did not confirm your decision");
  await page.context().setOffline(true);
  await page.button("Approve").click();
  await expect.poll(page.alerts, PATIENCE).toEqual([unreachable, lost]);
  await page.context().setOffline(false);
  await expect.poll(page.alerts, PATIENCE).toEqual([lost]);
  expect(await page.button("Approve").isEnabled()).toBe(true);
}, 60_000);

test("a long note is kept whole, and must be shortened by its writer", async () => {
  const { submit, alice, bot } = await shell.tenant();
  const { id } = await submit("refund");
  const page = await open(alice);
  const note = page.getByLabel("Note");
  await note.focus();
  await page.keyboard.insertText("x".repeat(5000));
  expect(await note.inputValue()).toHaveLength(5000);
  expect(await page.detail()).toContain("5,000 of 4,096 characters");
  for (const name of ["Approve", "Reject"]) expect(await page.button(name).isDisabled()).toBe(true);
  await note.fill("x".repeat(4096));
  await page.button("Reject").click();
  expect((await bot.wait(id)).rejection.note).toHaveLength(4096);
});

test("a note keeps its line breaks, and spells out what is hidden", async () => {
  const { submit, alice } = await shell.tenant();
  await submit("refund");
  const page = await open(alice);
  await page.getByLabel("Note").fill("one\ntwo\u202e");
  await page.button("Reject").click();
  expect(await page.getByText("rejected by").innerText()).toContain("“one\ntwo\\u202e”");
});

test("the form says that the agent reads the note", async () => {
  const { submit, alice } = await shell.tenant();
  await submit("refund");
  expect(await (await open(alice)).getByLabel(/the agent reads/).count()).toBe(1);
});

test("an approver who is off the route is told who may decide", async () => {
  const { submit, carol } = await shell.tenant({ route: { approvers: ["alice", "bob"] } });
  await submit("refund");
  const page = await open(carol);
  expect(await page.detail()).toContain("Only approver:alice or approver:bob may decide");
  for (const name of ["Approve", "Reject"]) expect(await page.button(name).count()).toBe(0);
});

test("an approver who keeps their own key is given the command, until they have approved", async () => {
  const { submit, addKey, inside } = await shell.tenant({
    route: { approvers: ["own", "alice"], quorum: 2 },
  });
  const key = keyNamed("own");
  const own = await addKey({ role: "approver", name: "own", public_key: key.hex });
  const { id, proposal } = await submit("refund");
  const page = await open(own);
  const command = `capgate shell approve ${id} --url ${shell.url}/ --signing-key`;
  expect(await page.detail()).toContain(command);
  expect(await page.button("Approve").count()).toBe(0);

  const pem = key.privateKey.export({ format: "pem", type: "pkcs8" });
  const signed = await signApproval({ key: pem, proposal, decision: "approved" });
  const brief = { ...signed, expires_at: proposal.proposal_created_at + 60, signature: undefined };
  await own.approve(id, { token: { ...brief, signature: key.sign(canonical(brief)) } });
  await page.button("You have approved").waitFor();
  await inside({ advance: 60 });
  onTestFinished(() => inside({ advance: -60 }));
  await page.getByText(command).waitFor();
  await page.button("Reject").click();
  await page.getByText("rejected by approver:own").waitFor();
});

test("signed out, only the form shows", async () => {
  const { submit, alice, admin } = await shell.tenant();
  await submit("refund");
  await admin("POST", "stop");
  const [fresh, left] = [await open(), await open(alice)];
  await left.button("Sign out").click();
  for (const page of [fresh, left]) {
    await page.getByLabel("Approver key").waitFor();
    expect(await page.getByRole("button").allInnerTexts()).toEqual(["Sign in"]);
    expect([await page.locator("#detail").isVisible(), await page.alerts()]).toEqual([false, []]);
  }
});

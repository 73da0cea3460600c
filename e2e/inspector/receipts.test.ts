import { execFile } from "node:child_process";
import { expect, test } from "vitest";
import { useInspector } from "../support/inspector.ts";
import { useShell } from "../support/shell.ts";
import { issuer } from "../support/tokens.ts";

const open = useInspector();
const shell = useShell();
const HEADLINE = "#receipt-result h2";

/** What `capgate shell` prints, whatever its exit code. */
function printed({ key }, ...words) {
  const env = { CAPGATE_SHELL_URL: shell.url, CAPGATE_SHELL_KEY: key };
  return new Promise((resolve) =>
    execFile(process.execPath, ["dist/cli.js", "shell", ...words], { env }, (_, stdout) =>
      resolve(stdout),
    ),
  );
}

async function openWithTenant() {
  const [user, tenant] = await Promise.all([open(), shell.tenant()]);
  await user.tab("Receipts");
  await user.field("Trusted signers").fill(tenant.status.kernel_key);
  const submit = (tool) =>
    printed(tenant.bot, "submit", tool, "--args", '{"amount":500}', "--request-id", tool);
  return { ...user, ...tenant, submit };
}

test("members that were added to a receipt are named, and it is not called genuine", async () => {
  const { fill, press, sees, tab, text, value } = await open();
  await tab("Receipts");
  await press("Use an example");
  await sees("Genuine receipt");
  const receipt = JSON.parse(await value("Receipt"));
  const approved_by = "finance";
  await fill({ Receipt: { ...receipt, approved_by, action: { ...receipt.action, approved_by } } });
  await sees("Not verified", HEADLINE);
  expect(await text("#receipt-result .failed")).toContain("/action/approved_by, /approved_by");
  await fill({ Receipt: { ...receipt, receipt, events: [] } });
  await sees("Not signed: /receipt, /events");
});

test("typed signers outlast the example, and its key goes with its receipt", async () => {
  const { fill, press, sees, tab, value } = await open();
  await tab("Receipts");
  await fill({ "Trusted signers": issuer.hex });
  await press("Use an example");
  await sees("Genuine receipt");
  const receipt = JSON.parse(await value("Receipt"));
  expect(await value("Trusted signers")).toBe(`${issuer.hex}\n${receipt.kernel_key}`);
  await fill({ Receipt: { ...receipt, kernel_key: issuer.hex } });
  expect(await value("Trusted signers")).toBe(issuer.hex);
});

test("an action's receipt is verified, and the rest is compared with it or called unsigned", async () => {
  const { alice, fill, sees, submit, text } = await openWithTenant();
  await fill({ Receipt: await submit("s/refund") });
  await sees("held for approval", "#receipt-result .banner");
  const output = await submit("s/pay");
  await fill({ Receipt: output });
  await sees("s/pay", "#receipt-result");
  expect(await text(HEADLINE)).toContain("Genuine receipt");
  expect(await text("#receipt-result .idle")).toMatch(/Not signed.*approved_by/);

  const action = JSON.parse(await printed(alice, "show", JSON.parse(output).id));
  const edits = { parameters: { amount: 5 }, operation: "t", result: 1, status: "denied", id: "a" };
  for (const [name, edited] of Object.entries(edits)) {
    await fill({ Receipt: action });
    await sees("Genuine", HEADLINE);
    await fill({ Receipt: { ...action, [name]: edited } });
    await sees(`The receipt contradicts its ${name}`);
    expect(await text(HEADLINE)).toBe("Not verified");
  }
  await fill({ Receipt: { ...action, receipt: null } });
  await sees("this action has no receipt yet");
});

test("an export, pasted or dropped, is genuine only as the shell signed it", async () => {
  const { alice, drop, fill, page, sees, submit, tab, text } = await openWithTenant();
  const { id } = JSON.parse(await submit("s/refund"));
  await fill({ Receipt: await printed(alice, "export", id) });
  await sees("pending_approval, as of");
  await alice.approve(id);
  const output = await printed(alice, "export", id);
  await tab("Inspect");
  await drop(output);
  await sees("executed, as of");
  expect(await text(HEADLINE)).toBe("Genuine audit export");
  await page.getByText("The call's parameters").click();
  await sees('"amount": 500', "#receipt-result");
  await sees("s/refund", "#receipt-result");

  const audit = JSON.parse(output);
  for (const [fields, words] of [
    [{ Receipt: output.replace('"amount":500', '"amount":5') }, "event 0 was edited"],
    [{ Receipt: { ...audit, events: audit.events.slice(0, -1) } }, "the head covers"],
    [{ Receipt: { ...audit, approved_by: "finance" } }, 'unknown field "approved_by"'],
    [{ Receipt: output, "Trusted signers": issuer.hex }, "not a trusted key"],
  ]) {
    await fill(fields);
    await sees(words, "#receipt-result");
    expect(await text(HEADLINE)).toBe("Not verified");
  }
});

test("a redacted receipt does not contradict its action, and an export shows the last receipt's call", async () => {
  const [{ fill, page, sees, field, tab, text }, tenant] = await Promise.all([
    open(),
    shell.tenant(),
  ]);
  const { alice, submit, status } = tenant;
  await tab("Receipts");
  await field("Trusted signers").fill(status.kernel_key);
  const parameters = { to: "sam", password: "hunter2hunter2" };
  const { id } = await submit("refund", parameters);
  const held = await alice.get(id);
  await fill({ Receipt: held });
  await sees("Genuine receipt", HEADLINE);
  await sees("Redacted", "#receipt-result");
  expect(await text("#receipt-result .idle")).toMatch(/Not signed.*parameters/);
  await fill({ Receipt: { ...held, parameters: { ...parameters, to: "mallory" } } });
  await sees("The receipt contradicts its parameters");

  await fill({ Receipt: await alice.auditExport(id) });
  await sees("pending_approval, as of");
  await sees("Redacted", "#receipt-result");
  await alice.approve(id);
  await fill({ Receipt: await alice.auditExport(id) });
  await sees("executed, as of");
  await page.getByText("The call's parameters").click();
  await sees(parameters.password, "#receipt-result");
  expect(await text("#receipt-result")).not.toMatch(/redacted/i);

  await fill({ Receipt: { ...(await alice.get(id)), parameters: held.receipt.action.parameters } });
  await sees("Genuine receipt", HEADLINE);
});

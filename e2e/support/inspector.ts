import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, serveFiles } from "./browser.ts";

/** Gives a function that opens the inspector. A test fails if its page errs or asks for more than its files. */
export function useInspector() {
  let browser;
  let site;
  beforeAll(async () => {
    [browser, site] = await Promise.all([launchChromium(), serveFiles()]);
  });
  afterAll(() => browser.close().then(site.close));

  return async function open({ address, before, ...options } = {}) {
    const context = await browser.newContext(options);
    const faults = [];
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("console", (message) => faults.push(message.text()));
    context.on("request", (request) => {
      if (
        !/\/inspector\/(?:index\.html|inspector\.\w+)?$|\/(?:core|browser[\w-]*)\.js$/.test(
          request.url(),
        )
      )
        faults.push(request.url());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await before?.(page, site);
    await page.goto(address?.(site) ?? `${site.origin}/inspector/`);
    const user = userOf(page);
    await user.sees("Covered by the token, not authorized");
    return user;
  };
}

export function userOf(page) {
  const field = (label) => page.getByLabel(label, { exact: true });
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const text = (selector = "main") => page.locator(selector).innerText();
  async function fill(fields) {
    await page.evaluate('document.getElementById("more").open = true');
    for (const [label, value] of Object.entries(fields))
      await field(label).fill(typeof value === "string" ? value : JSON.stringify(value));
  }
  return {
    page,
    field,
    press,
    text,
    fill,
    check: (fields) => fill(fields).then(() => press("Check")),
    tab: (name) => page.getByRole("tab", { name }).click(),
    sees: (words, selector) =>
      expect.poll(() => text(selector), { timeout: 10_000 }).toContain(words),
    async download(name) {
      const [file] = await Promise.all([page.waitForEvent("download"), press(name)]);
      const path = await file.path();
      return { path, name: file.suggestedFilename(), text: await readFile(path, "utf8") };
    },
    value: (label) => field(label).inputValue(),
    /** One file's text, or a list of files: each text, bytes or a value to be written as JSON. */
    async drop(contents, selector = "h1") {
      const files = [contents].flat().map((each) => {
        if (Buffer.isBuffer(each)) return [...each];
        return typeof each === "string" ? each : JSON.stringify(each);
      });
      const dataTransfer = await page.evaluateHandle((given) => {
        const transfer = new DataTransfer();
        given.forEach((each, index) => {
          const part = Array.isArray(each) ? Uint8Array.from(each) : each;
          transfer.items.add(new File([part], `dropped${index || ""}.json`));
        });
        return transfer;
      }, files);
      await page.dispatchEvent(selector, "drop", { dataTransfer });
    },
  };
}

/** The form's fields for a token from `tokens.js` and a call on its one tool. */
export const fieldsFor = (token, more) => ({
  Token: token,
  "Trusted issuers": token.issuer,
  Server: "s",
  Tool: "t",
  Arguments: {},
  ...more,
});

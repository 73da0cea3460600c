import { createKernel } from "capgate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "./browser.ts";
import { checkAll } from "./check-all.js";
import { invokeInEmulator, needEmulator } from "./emulator.ts";
import { startExtension } from "./lambda.ts";
import { PAGE_FILES } from "./parity.ts";
import { NOW } from "./tokens.ts";
import { postEvaluate, startWorker, variablesFor } from "./worker.ts";

/** Declares the tests that Node, Chromium, workerd and the extension answer these groups alike. */
export function testSameBytes(groups) {
  let browser;
  let site;
  beforeAll(async () => {
    [browser, site] = await Promise.all([
      launchChromium(),
      serveFiles(PAGE_FILES, { "content-security-policy": "default-src 'self'" }),
    ]);
  });
  afterAll(async () => {
    await browser.close();
    site.close();
  });

  describe.each(groups)("$name", ({ options, cases }) => {
    // Each case is asked twice: first seen, then from the cache.
    const twice = [...cases, ...cases];
    const bodyOf = ({ token, call }) => JSON.stringify({ request: call, capability: token });
    // A lone surrogate makes a body no JSON to us, so over HTTP it never reaches the kernel.
    const isSendable = ({ call }) => !/\\ud[89a-f]/.test(JSON.stringify(call));
    const sendable = twice.filter(isSendable);
    const named = (answers, asked = twice) =>
      answers.map((answer, index) => `${asked[index].name}: ${answer}`);
    const expectSameOverHttp = (answers) =>
      expect(named(atNow(answers), sendable)).toEqual(
        named(expected).filter((_, index) => isSendable(twice[index])),
      );
    const atNow = (answers) =>
      answers.map((answer) => answer.replace(/"evaluated_at":\d+/, `"evaluated_at":${NOW}`));
    const group = { options, cases, now: NOW };
    let expected;

    beforeAll(async () => {
      expected = await checkAll(createKernel, group);
    });

    async function postAll(url) {
      const answers = [];
      for (const each of twice) {
        const response = await postEvaluate(url, bodyOf(each));
        expect(response.status).toBe(isSendable(each) ? 200 : 400);
        if (response.ok) answers.push(await response.text());
      }
      return answers;
    }

    test("Node gives each case its code, and asks where it should", () => {
      expect(named(expected.map((answer) => JSON.parse(answer).code))).toEqual(
        named(twice.map(({ code }) => code)),
      );
      const asks = (answer) => JSON.parse(answer).unenforced.includes("approval");
      expect(named(expected.map(asks))).toEqual(named(twice.map(({ asks }) => asks === true)));
    });

    test.each([
      ["a page", "/check.js"],
      ["a Web Worker", "/through-worker.js"],
    ])("Chromium gives the same bytes in %s", async (_, module) => {
      const page = await openEmptyPage(browser, site.origin);
      expect(named(await callModule(page, module, group))).toEqual(named(expected));
    });

    test("Chromium without WebCrypto gives the same bytes, and denies ECDSA", async () => {
      const page = await openEmptyPage(browser, site.insecureOrigin);
      expect(await page.evaluate("crypto.subtle")).toBeUndefined();
      const answers = await callModule(page, "/check.js", group);
      twice.forEach(({ name, token }, index) => {
        if (/"signature":"p\d/.test(token))
          expect(JSON.parse(answers[index]).verdict, name).toBe("deny");
        else expect(answers[index], name).toBe(expected[index]);
      });
    });

    test("workerd gives the same bytes", async ({ onTestFinished }) => {
      const worker = await startWorker(variablesFor(options));
      onTestFinished(worker.stop);
      expectSameOverHttp(await postAll(worker.url));
    });

    test("the extension gives the same bytes", async ({ onTestFinished }) => {
      const extension = await startExtension(variablesFor(options));
      onTestFinished(extension.stop);
      expectSameOverHttp(await postAll(extension.url));
    });

    test("the extension under AWS's emulator gives the same bytes", async (context) => {
      needEmulator(context);
      const bodies = cases.filter(isSendable).map(bodyOf);
      const { results, log } = await invokeInEmulator({
        handler: "e2e/kernel/relay-handler.js",
        variables: variablesFor(options),
        events: [bodies, bodies],
      });
      expect(log).toMatch(/External agent capgate .* registered/);
      expectSameOverHttp(results.flat());
    });
  });
}

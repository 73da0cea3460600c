import { createKernel } from "capgate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { checkAll } from "../support/check-all.js";
import { CORPUS } from "../support/corpus.ts";
import { invokeInEmulator, needEmulator } from "../support/emulator.ts";
import { startExtension } from "../support/lambda.ts";
import { PAGE_FILES } from "../support/parity.ts";
import { NOW } from "../support/tokens.ts";
import { postEvaluate, startWorker, variablesFor } from "../support/worker.ts";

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

test("the corpus has at least 300 cases", () => {
  expect(CORPUS.flatMap(({ cases }) => cases).length).toBeGreaterThanOrEqual(300);
});

describe.each(CORPUS)("$name", ({ options, cases }) => {
  // Each case is asked twice: first seen, then from the cache.
  const twice = [...cases, ...cases];
  const bodies = twice.map(({ token, call }) =>
    JSON.stringify({ request: call, capability: token }),
  );
  const named = (answers) => answers.map((answer, index) => `${twice[index].name}: ${answer}`);
  const atNow = (answers) =>
    answers.map((answer) => answer.replace(/"evaluated_at":\d+/, `"evaluated_at":${NOW}`));
  const group = { options, cases, now: NOW };
  let expected;

  beforeAll(async () => {
    expected = await checkAll(createKernel, group);
  });

  async function postAll(url) {
    const answers = [];
    for (const body of bodies) {
      const response = await postEvaluate(url, body);
      expect(response.status).toBe(200);
      answers.push(await response.text());
    }
    return answers;
  }

  test("Node gives each case its code", () => {
    expect(named(expected.map((answer) => JSON.parse(answer).code))).toEqual(
      named(twice.map(({ code }) => code)),
    );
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
    expect(named(atNow(await postAll(worker.url)))).toEqual(named(expected));
  });

  test("the extension gives the same bytes", async ({ onTestFinished }) => {
    const extension = await startExtension(variablesFor(options));
    onTestFinished(extension.stop);
    expect(named(atNow(await postAll(extension.url)))).toEqual(named(expected));
  });

  test("the extension under AWS's emulator gives the same bytes", async (context) => {
    needEmulator(context);
    const { results, log } = await invokeInEmulator({
      handler: "e2e/kernel/relay-handler.js",
      variables: variablesFor(options),
      events: [bodies.slice(0, cases.length), bodies.slice(cases.length)],
    });
    expect(log).toMatch(/External agent capgate .* registered/);
    expect(named(atNow(results.flat()))).toEqual(named(expected));
  });
});

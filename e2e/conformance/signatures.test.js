import { verifySignature } from "capgate/core";
import { describe, expect, test } from "vitest";
import { nodeBackend } from "../../adapters/common/crypto/node.ts";
import { bundleWhole } from "../../build/bundles.ts";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../support/browser.js";
import { postEvaluate, startWorker } from "../support/worker.js";
import { SETS } from "./signature-sets.js";
import verifyAll, { messageIn } from "./verify-all.js";

describe.each(Object.entries(SETS))("%s", (_, cases) => {
  const named = (answers) =>
    answers.map((answer, index) => `${index} ${cases[index].name}: ${answer}`);
  const expected = named(cases.map(({ valid }) => valid));
  const expectBoth = ({ webCrypto, noble }) => {
    expect(named(webCrypto)).toEqual(expected);
    expect(named(noble)).toEqual(expected);
  };

  test(`node:crypto gives all ${cases.length} answers`, () => {
    expect(cases.length).toBeGreaterThan(0);
    expect(
      named(
        cases.map((each) =>
          verifySignature(nodeBackend, each.key, each.signature, messageIn(each)),
        ),
      ),
    ).toEqual(expected);
  });

  test("so do WebCrypto and noble in Node", async () => expectBoth(await verifyAll(cases)));

  test("so do WebCrypto and noble in workerd", async ({ onTestFinished }) => {
    const worker = await startWorker({}, "e2e/conformance/verify-worker.js");
    onTestFinished(worker.stop);
    expectBoth(await (await postEvaluate(worker.url, cases)).json());
  });

  test("so do WebCrypto and noble in Chromium", async ({ onTestFinished }) => {
    const site = await serveFiles({
      "/verify-all.js": await bundleWhole("e2e/conformance/verify-all.js"),
    });
    onTestFinished(site.close);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    expectBoth(
      await callModule(await openEmptyPage(browser, site.origin), "/verify-all.js", cases),
    );
  });
});

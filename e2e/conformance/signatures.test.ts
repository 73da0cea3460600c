import { describe, expect, test } from "vitest";
import { verifySignature } from "#core";
import { bundleWhole } from "../../build/bundles.ts";
import { nodeBackend } from "../../host/crypto/node.ts";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { postEvaluate, startWorker } from "../support/worker.ts";
import { SETS } from "./signature-sets.ts";
import verifyAll, { messageIn } from "./verify-all.ts";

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
    const worker = await startWorker({}, "e2e/conformance/verify-worker.ts");
    onTestFinished(worker.stop);
    expectBoth(await (await postEvaluate(worker.url, cases)).json());
  });

  test("so do WebCrypto and noble in Chromium", async ({ onTestFinished }) => {
    const site = await serveFiles({
      "/verify-all.js": await bundleWhole("e2e/conformance/verify-all.ts"),
    });
    onTestFinished(site.close);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    expectBoth(
      await callModule(await openEmptyPage(browser, site.origin), "/verify-all.js", cases),
    );
  });
});

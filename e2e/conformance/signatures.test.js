import { canonicalize, parseJson, verifySignature } from "capgate/core";
import { describe, expect, test } from "vitest";
import { nodeBackend } from "../../adapters/common/crypto/node.ts";
import { bundleWhole } from "../../build/bundles.ts";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../support/browser.js";
import { postEvaluate, startWorker } from "../support/worker.js";
import { jsonVector, linesOf, readVector } from "./vectors.js";
import verifyAll, { messageIn } from "./verify-all.js";

const signing = jsonVector("chio/signing.json");
const chioCase = (vector, text) => ({
  name: vector.id,
  key: vector.public_key_hex,
  signature: vector.signature_hex,
  text,
  valid: vector.expected_verify,
});

const SETS = {
  "Chio's signing vectors": [
    ...signing.json_cases.map((vector) =>
      chioCase(vector, canonicalize(parseJson(vector.input_json))),
    ),
    ...signing.utf8_cases.map((vector) => chioCase(vector, vector.input_utf8)),
  ],
  "RFC 8032": jsonVector("rfc8032.json").cases.map((vector) => ({
    name: vector.name,
    key: vector.public_key_hex,
    signature: vector.signature_hex,
    bytes: vector.message_hex,
    valid: true,
  })),
  "edge signatures": linesOf(readVector("ed25519-edges.jsonl"))
    .map((line) => JSON.parse(line))
    .map(({ name, public_key, signature, message, valid }) => ({
      name,
      key: public_key,
      signature,
      bytes: message,
      valid,
    })),
};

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
